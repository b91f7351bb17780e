# build/libnmt.so

LIBRARY_SOURCES := $(call sources,format sys unwind track preload)
