// expect: leak_here 1047 1
// Makes libc load modules by itself, without dlopen and under its own locks: character sets, which
// it also unloads, and a name service.
#include "host.h"

#include <iconv.h>
#include <nss.h>
#include <pwd.h>

DEFINE_LEAK_HERE(1047)

static void convert_to(const char *charset)
{
    char text[] = "text", converted[32];
    char *in = text, *out = converted;
    size_t in_left = strlen(text), out_left = sizeof converted;
    iconv_t converter = iconv_open(charset, "UTF-8");
    CHECK(converter != (iconv_t)-1);
    CHECK(iconv(converter, &in, &in_left, &out, &out_left) == 0 && in_left == 0);
    CHECK(iconv_close(converter) == 0);
}

int main(void)
{
    static const char *const charsets[] = {"UTF-16", "UTF-32", "UTF-7", "ISO-8859-15", "CP1252"};
    for (int i = 0; i < 20; i++)
        convert_to(charsets[i % 5]);

    CHECK(__nss_configure_lookup("passwd", "compat") == 0);
    const struct passwd *root = getpwnam("root");
    CHECK(root != NULL && root->pw_uid == 0);
    CHECK(dlopen("libnss_compat.so.2", RTLD_NOW | RTLD_NOLOAD) != NULL);
    leak_here();
    return 0;
}
