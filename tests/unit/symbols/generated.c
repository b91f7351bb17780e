/* Names of generated code, against a model that follows struct ledger_code word for word. */
#include "symbols/generated.h"
#include "support/builder.h"
#include "support/checks.h"
#include "support/files.h"

#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 300, BASE = 0x10000, SPAN = 200, LONGEST = 20, SEEDS = 50 };

/* A registration, or else a question about `start`. */
struct step {
    uint64_t start, end;
    char name[16];
    const struct generated_place *place;
};

static bool overlaps(const struct step *step, uint64_t start, uint64_t end)
{
    return step->place == NULL && step->start < end && start < step->end;
}

static const char *expected_name(const struct step *steps, size_t asked)
{
    uint64_t address = steps[asked].start;

    for (size_t i = 0; i < STEPS; i++) {
        bool holds = overlaps(&steps[i], address, address + 1);

        for (size_t j = i + 1; j < asked; j++)
            holds = holds && !overlaps(&steps[j], steps[i].start, steps[i].end);
        if (holds)
            return steps[i].name;
    }
    return NULL;
}

static void take_steps(struct generated *generated, struct step *steps, unsigned seed)
{
    for (size_t i = 0; i < STEPS; i++) {
        struct step *step = &steps[i];

        *step = (struct step){.start = BASE + (unsigned)rand_r(&seed) % SPAN};
        step->end = step->start + 1 + (unsigned)rand_r(&seed) % LONGEST;
        snprintf(step->name, sizeof step->name, "f%zu", i);
        if (rand_r(&seed) % 4 == 0)
            generated_register(generated, step->start, step->end, step->name);
        else
            step->place = generated_ask(generated, step->start + i % 2, i % 2 == 0);
    }
}

static void names_agree_with_the_model(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        struct profile *profile = profile_create();
        struct generated generated = {0};
        struct step steps[STEPS];

        take_steps(&generated, steps, seed);
        for (size_t i = 0; i < STEPS; i++) {
            if (steps[i].place == NULL)
                continue;

            uint32_t index = generated_add_location(profile, steps[i].place, steps[i].start, true);
            const struct profile_location *location = &profile->locations[index];
            const char *name = expected_name(steps, i);

            assert_int_equal(location->frame_count, name != NULL);
            if (name != NULL)
                assert_string_equal(location->frames[0].function, name);
        }
        generated_free(&generated);
        profile_free(profile);
    }
}

static void the_last_address_shares_no_name(void **state)
{
    struct generated generated = {0};

    (void)state;

    const struct generated_place *last = generated_ask(&generated, UINT64_MAX, true);

    assert_ptr_not_equal(generated_ask(&generated, BASE, true), last);
    generated_register(&generated, BASE, BASE + 1, "f");
    assert_ptr_equal(generated_ask(&generated, 0, false), last);
    generated_free(&generated);
}

static void an_empty_range_is_damage(void **state)
{
    struct builder builder;
    struct error error;

    (void)state;
    builder_sample(&builder);

    struct ledger_code *code = builder_reserve(&builder, sizeof *code + sizeof "f");

    code->start = code->end = 0x8ffff0;
    code->name[0] = 'f';
    code->record.type = LEDGER_CODE;
    assert_null(load_descriptor(builder.descriptor, "sample", LOAD_ALL, &error));
    assert_string_equal(error.message, "sample is damaged: generated code has an impossible range");

    code->end = 0x900000;

    struct profile *profile = load_descriptor(builder.descriptor, "sample", LOAD_ALL, &error);

    assert_string_equal(profile->locations[profile->sites[1].locations[2]].frames->function, "f");
    profile_free(profile);
    builder_close(&builder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_agree_with_the_model),
        cmocka_unit_test(the_last_address_shares_no_name),
        cmocka_unit_test(an_empty_range_is_damage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
