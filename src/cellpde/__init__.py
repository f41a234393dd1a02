"""cellpde"""
