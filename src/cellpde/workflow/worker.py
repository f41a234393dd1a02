"""Importing this makes a process a local worker, or the server of workers: it leaves Ctrl-C to the driver."""

import atexit
import gc
import multiprocessing
import os
import signal
import threading
import time

signal.signal(signal.SIGINT, signal.SIG_IGN)
atexit.register(os._exit, 0)  # taking torch apart would keep the driver waiting for a second
gc.disable()  # collecting during a large import only costs time


def end_with_the_driver() -> None:
    def watch(parent: int) -> None:
        if (driver := multiprocessing.parent_process()) and driver.sentinel:  # a fork's own parent is the server
            driver.join()
        else:
            while os.getppid() == parent:
                time.sleep(0.5)
        os._exit(1)

    gc.freeze()  # so that the pages shared with the server stay shared
    gc.set_threshold(100_000)
    gc.enable()
    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()
