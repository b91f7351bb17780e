#include "base/complain.h"

#include "base/printable.h"
#include "base/progress.h"

void complain(const char *format, ...)
{
    va_list values;

    progress_clear();
    fputs("nmt: ", stderr);
    va_start(values, format);
    printable_vline(stderr, format, values);
    va_end(values);
}
