/* The labels of ops, the formula and the samples, on counts written by hand. The expected figures
 * are those of AccelWattch (Kandiah et al., MICRO 2021) for Volta. */
#include "unit.h"

#include <math.h>

#include "config/table.h"
#include "gpu/power/history.h"

#define CLASS(id) (1U << HD_OP_CLASS_##id)

enum { CUS = 80, ONE_SECOND = 1380000000 };

static const hd_time_share all_active = {ONE_SECOND, (double)CUS *ONE_SECOND, 0};
static const hd_time_share half_active = {ONE_SECOND, CUS / 2.0 * ONE_SECOND,
                                          CUS / 2.0 * ONE_SECOND};

static hd_config v100(void)
{
    hd_config config = {0};
    for (size_t i = 0; i < HD_OPTION_COUNT; i++)
        hd_option_put(&hd_options[i], &config, hd_options[i].initial);
    return config;
}

static double sum_of(hd_energy energy)
{
    double sum = 0;
    for (size_t i = 0; i < HD_COMPONENT_COUNT; i++)
        sum += energy.joules[i];
    return sum;
}

static void assert_close(double value, double expected)
{
    if (!(fabs(value - expected) <= 1e-9 * expected))
        fail_msg("%.12g is not %.12g", value, expected);
}

/* One op of each class whose bit is set. */
static hd_op_activity ops_of(const hd_config *config, uint64_t classes, unsigned lanes)
{
    hd_op_activity ops = {0};
    HD_FOR_EACH_BIT (bit, classes) {
        hd_labels op = {.class = bit, .weight = 1, .reads = 2, .writes = 1};
        hd_activity_issue(&ops, config, &op, &op + 1, lanes);
    }
    return ops;
}

static hd_activity everything(const hd_config *config, unsigned times)
{
    hd_op_activity ops = ops_of(config, hd_low_bits(HD_OP_CLASS_COUNT), 20);
    hd_activity activity = {0};
    for (unsigned i = 0; i < times; i++)
        hd_activity_add_ops(&activity, &ops);
    for (size_t counter = 0; counter < HD_COUNTER_COUNT; counter++)
        activity.counters[counter] = times * (counter + 1);
    return activity;
}

static void every_op_has_a_kind_and_a_class(void **state)
{
    (void)state;
    uint64_t literal = 0, classes = 0;
    hd_operand source = {.kind = HD_OPERAND_LITERAL, .class = HD_CLASS_DOUBLE, .index = 0};
    hd_program program = {.literals = &literal};
    for (hd_opcode code = 0; code < HD_OP_COUNT; code++) {
        hd_op op = {.code = code, .operands = &source, .source_count = 1};
        hd_labels labels = hd_op_labels(&program, &op);
        assert_in_range(labels.operands, HD_OPERANDS_NONE, HD_OPERANDS_FLOAT);
        if (hd_op_table[code].kind == HD_KIND_ALU)
            assert_true(labels.operands != HD_OPERANDS_NONE && labels.class != HD_OP_CLASS_OTHER);
        classes |= hd_bit(labels.class);
    }
    assert_int_equal(classes, hd_low_bits(HD_OP_CLASS_COUNT));
}

static void a_typeless_op_is_never_asked_for_a_type(void **state)
{
    (void)state;
    const hd_opcode typeless[] = {HD_OP_FENCE, HD_OP_BRA,     HD_OP_BRX,       HD_OP_BAR_SYNC,
                                  HD_OP_EXIT,  HD_OP_SERVICE, HD_OP_BAR_ARRIVE};
    for (size_t i = 0; i < HD_COUNT_OF(typeless); i++) {
        for (hd_type type = 0; type < HD_TYPE_COUNT; type++) {
            hd_op op = {.code = typeless[i], .mods.type = type, .operands = &(hd_operand){0}};
            hd_labels labels = hd_op_labels(NULL, &op);
            assert_int_equal(labels.operands, HD_OPERANDS_NONE);
            assert_int_equal(labels.class, HD_OP_CLASS_OTHER);
        }
    }
}

static void eighty_idle_cus_draw_55_watts(void **state)
{
    (void)state;
    hd_config config = v100();
    hd_activity nothing = {0};
    hd_time_share idle = {ONE_SECOND, 0, (double)CUS * ONE_SECOND};
    assert_close(sum_of(hd_energy_of(&config, &nothing, &nothing.ops, idle)), 32.33 + CUS * 0.283);
}

static const struct {
    uint64_t classes;
    double first, extra;
} mixes[] = {
    {CLASS(INT) | CLASS(INT_MUL) | CLASS(OTHER), 15.29, 0.586},
    {CLASS(INT) | CLASS(FP), 18.62, 0.645}, /* 38.6 W on full warps */
    {CLASS(INT) | CLASS(FP_MUL) | CLASS(F64), 19.10, 0.727},
    {CLASS(INT) | CLASS(FP) | CLASS(SINE), 18.55, 0.610},
    {CLASS(INT) | CLASS(FP) | CLASS(TENSOR), 48.95, 0},
    {CLASS(INT) | CLASS(F64) | CLASS(SQRT), 17.22, 0.651},
};

static void static_power_follows_the_mix_the_lanes_and_the_active_cus(void **state)
{
    (void)state;
    const double fitted = 1.27; /* the preset's factor on AccelWattch's watts */
    hd_config config = v100();
    for (size_t i = 0; i < HD_COUNT_OF(mixes); i++) {
        for (unsigned lanes = 1; lanes <= 32; lanes += 31) {
            hd_activity done = {.ops = ops_of(&config, mixes[i].classes, lanes)};
            double watts = fitted * (mixes[i].first + (lanes - 1) * mixes[i].extra);
            hd_energy all = hd_energy_of(&config, &done, &done.ops, all_active);
            hd_energy half = hd_energy_of(&config, &done, &done.ops, half_active);
            assert_float_equal(all.joules[HD_COMPONENT_STATIC], watts, 0.003);
            assert_float_equal(half.joules[HD_COMPONENT_STATIC], watts / 2, 0.002);
        }
    }
}

static void doubling_every_count_doubles_only_the_dynamic_part(void **state)
{
    (void)state;
    hd_config config = v100();
    hd_activity once = everything(&config, 1), twice = everything(&config, 2);
    hd_energy less = hd_energy_of(&config, &once, &once.ops, half_active);
    hd_energy more = hd_energy_of(&config, &twice, &twice.ops, half_active);
    for (size_t i = 0; i < HD_COMPONENT_COUNT; i++) {
        assert_true(less.joules[i] > 0);
        assert_close(more.joules[i], less.joules[i] * (i < HD_COMPONENT_IDLE ? 2 : 1));
    }
}

static void static_and_idle_power_go_with_the_voltage_and_the_rest_with_its_square(void **state)
{
    (void)state;
    hd_config config = v100();
    hd_activity done = everything(&config, 1);
    hd_energy nominal = hd_energy_of(&config, &done, &done.ops, half_active);
    config.power_voltage_mv = 640;
    config.power_nominal_mv = 800;
    hd_energy lower = hd_energy_of(&config, &done, &done.ops, half_active);
    for (size_t i = 0; i < HD_COMPONENT_COUNT; i++) {
        bool linear = i == HD_COMPONENT_IDLE || i == HD_COMPONENT_STATIC;
        assert_close(lower.joules[i], nominal.joules[i] * (linear ? 0.8 : 0.64));
    }
}

static void idle_lanes_cost_only_without_gating(void **state)
{
    (void)state;
    hd_config config = v100();
    assert_int_equal(ops_of(&config, CLASS(SINE), 13).clocked[HD_OP_CLASS_SINE], 13);
    config.power_lane_gating = false;
    assert_int_equal(ops_of(&config, CLASS(FP), 13).clocked[HD_OP_CLASS_FP], 13 + 9);
    assert_int_equal(ops_of(&config, CLASS(SINE), 13).clocked[HD_OP_CLASS_SINE], 13 + 9 + 4);
    config.cu_lanes = 64;
    assert_int_equal(ops_of(&config, CLASS(FP), 13).clocked[HD_OP_CLASS_FP], 13 + 25);
}

/* How many components gain, under any mix. */
static unsigned components_raised(const hd_option *option)
{
    hd_config config = v100(), raised = config;
    hd_option_put(option, &raised, 2 * option->initial + 1);
    hd_activity done = everything(&config, 1);
    uint64_t components = 0;
    for (size_t mix = 0; mix < HD_COUNT_OF(mixes); mix++) {
        hd_op_activity typical = ops_of(&config, mixes[mix].classes, 32);
        hd_energy before = hd_energy_of(&config, &done, &typical, half_active);
        hd_energy after = hd_energy_of(&raised, &done, &typical, half_active);
        for (size_t i = 0; i < HD_COMPONENT_COUNT; i++)
            components |= after.joules[i] > before.joules[i] ? hd_bit(i) : 0;
    }
    return hd_count_bits(components);
}

static void each_energy_and_static_option_raises_one_component(void **state)
{
    (void)state;
    unsigned tried = 0;
    for (const hd_option *option = hd_options; option < hd_options + HD_OPTION_COUNT; option++) {
        if (strcmp(option->section, "energy") != 0 && strcmp(option->section, "static") != 0)
            continue;
        if (components_raised(option) != 1)
            fail_msg("%s raises %u components", option->key, components_raised(option));
        tried++;
    }
    assert_true(tried > 0);
}

/* Sample i draws i + 1 watts. */
static void check_ramp(unsigned samples, unsigned merged)
{
    hd_config config = v100();
    static hd_history history;
    hd_arena arena = {0};
    hd_history_clear(&history);
    for (unsigned i = 0; i < samples; i++) {
        hd_history_add(&history, ONE_SECOND, &(hd_energy){.joules[HD_COMPONENT_L2] = i + 1});
        hd_history_end_sample(&history, &config);
    }
    const hd_kernel_power *power = hd_history_finish(&history, &config, &arena);
    assert_int_equal(power->sample_count, hd_ceil_div(samples, merged));
    assert_close(power->total.min_watts, 1);
    assert_close(power->total.max_watts, samples);
    assert_close(power->components[HD_COMPONENT_L2].watts, (1 + samples) / 2.0);
    for (size_t i = 0; i < power->sample_count; i++) {
        uint64_t before = i * merged, last = hd_min(before + merged, samples);
        assert_int_equal(power->sample_cycles[i], (last - before) * ONE_SECOND);
        assert_close(power->total.samples[i], (double)(before + 1 + last) / 2);
    }
    hd_arena_release(&arena);
}

static void a_long_history_merges_its_samples_but_keeps_their_extremes(void **state)
{
    (void)state;
    check_ramp(10001, 64);
    check_ramp(257, 2);
    check_ramp(256, 1);
    check_ramp(1, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_has_a_kind_and_a_class),
        cmocka_unit_test(a_typeless_op_is_never_asked_for_a_type),
        cmocka_unit_test(eighty_idle_cus_draw_55_watts),
        cmocka_unit_test(static_power_follows_the_mix_the_lanes_and_the_active_cus),
        cmocka_unit_test(doubling_every_count_doubles_only_the_dynamic_part),
        cmocka_unit_test(static_and_idle_power_go_with_the_voltage_and_the_rest_with_its_square),
        cmocka_unit_test(idle_lanes_cost_only_without_gating),
        cmocka_unit_test(each_energy_and_static_option_raises_one_component),
        cmocka_unit_test(a_long_history_merges_its_samples_but_keeps_their_extremes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
