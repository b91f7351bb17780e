# build/nmt

TOOL_SOURCES := $(call sources,format tool)
TOOL_LIBS := -ldw -lelf -liberty -ljansson -lmicrohttpd -lunistring -ldeflate -lzstd -lz -lm

$(BUILD)/plain/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/nmt: $(TOOL_SOURCES:%.c=$(BUILD)/plain/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
