# build/nmt

TOOL_SOURCES := $(call sources,format profile symbols inspect report cli)
TOOL_LIBS := -ldw -lelf -liberty -ljansson -lmicrohttpd -lunistring -ldeflate -lzstd -lz -lm

$(BUILD)/tool/%.o: src/%.c
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/nmt: $(TOOL_SOURCES:src/%.c=$(BUILD)/tool/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
