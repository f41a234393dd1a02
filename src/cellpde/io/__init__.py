"""Files to wells: readers, units, binning and the simulator."""
