# zlib computes the checksum of .gnu_debuglink.
TOOL_LIBS += -lz
