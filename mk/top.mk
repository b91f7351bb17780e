# nmt top draws with ncurses.
TOOL_LIBS += -lncursesw -ltinfo
