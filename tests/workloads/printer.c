// Prints the seconds that a ledger's text report takes, once the ledger is read.
// usage: printer LEDGER SITES cached|uncached
#include "report/report.h"
#include "targets/target.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return fputs("usage: printer LEDGER SITES cached|uncached\n", stderr), 2;

    struct report_options options = {.kind = REPORT_DETAIL, .top = strtoul(argv[2], NULL, 10)};
    struct error error = {"cannot open /dev/null"};
    struct profile *profile = target_load(argv[1], NULL, &error);
    FILE *out = fopen("/dev/null", "w");
    double start = now();

    struct analysis *analysis =
        profile != NULL && out != NULL ? report_analyse(profile, &options, &error) : NULL;

    if (analysis == NULL)
        return fprintf(stderr, "printer: %s\n", error.message), 1;
    analysis->table->sites.stacks->is_uncached = strcmp(argv[3], "uncached") == 0;
    report_print(out, analysis, &options);
    analysis_free(analysis);
    printf("%f\n", now() - start);
    return fclose(out) != 0;
}
