/* parameters.c: the parameters and results of calls. They are kept in word registers, so that
 * inlining leaves nothing of them, unless their address is taken: then they lie in the frame. */
#include "frontend/ptx/select/selection.h"

static hd_operand word_register(const hd_builder *b, uint32_t variable, uint32_t word)
{
    return (hd_operand){
        .kind = HD_OPERAND_REGISTER, .class = HD_CLASS_WORD, .index = b->homes[variable].at + word};
}

static const hd_mods one_word = {.type = HD_TYPE_U32, .count = 1};

static hd_operand parameter_word(hd_builder *b, uint32_t variable, uint32_t word)
{
    if (b->homes[variable].kind == HD_HOME_WORDS)
        return word_register(b, variable, word);
    hd_operand value = hd_temporary(b, HD_CLASS_WORD);
    HD_APPEND(b, HD_OP_LDL, one_word, value, b->frame)->offset =
        (int32_t)(b->homes[variable].at + 4 * word);
    return value;
}

static void set_parameter_word(hd_builder *b, uint32_t variable, uint32_t word, hd_operand value)
{
    if (b->homes[variable].kind == HD_HOME_WORDS)
        hd_assign(b, word_register(b, variable, word), value);
    else
        HD_APPEND(b, HD_OP_STL, one_word, b->frame, value)->offset =
            (int32_t)(b->homes[variable].at + 4 * word);
}

static uint32_t checked_word(hd_builder *b, const hd_ptx_operand *at, uint64_t offset, hd_type type)
{
    uint64_t bytes = hd_type_table[type].bytes;
    uint64_t limit = UINT64_C(4) * hd_words_of(&b->body->variables[at->index]);
    if (offset > limit || offset + bytes > limit || offset % hd_min(bytes, 4) != 0)
        hd_fail_at(b, HD_ERR_PTX, at->text.at, "the access is misaligned, or lies outside %.*s",
                   HD_TEXT(at->text));
    return (uint32_t)(offset / 4);
}

hd_operand hd_load_parameter(hd_builder *b, const hd_ptx_operand *at, uint64_t offset, hd_type type)
{
    uint32_t word = checked_word(b, at, offset, type), bytes = hd_type_table[type].bytes;
    hd_operand value = word_register(b, at->index, word);
    if (bytes == 8)
        return HD_COMPUTE(b, HD_OP_PACK64, HD_PLAIN, value, word_register(b, at->index, word + 1));
    if (bytes == 4)
        return value;
    hd_mods mods = {.type = hd_type_table[type].is_signed ? HD_TYPE_S32 : HD_TYPE_U32};
    hd_operand position = hd_word(b, (uint32_t)(offset % 4 * 8));
    return HD_COMPUTE(b, HD_OP_BFE, mods, value, position, hd_word(b, 8 * bytes));
}

void hd_store_parameter(hd_builder *b, const hd_ptx_operand *at, uint64_t offset, hd_type type,
                        hd_operand value)
{
    uint32_t word = checked_word(b, at, offset, type), bytes = hd_type_table[type].bytes;
    hd_operand reg = word_register(b, at->index, word);
    if (bytes == 8) {
        hd_assign(b, word_register(b, at->index, word + 1),
                  HD_COMPUTE(b, HD_OP_HIGH, HD_PLAIN, value));
        value = HD_COMPUTE(b, HD_OP_LOW, HD_PLAIN, value);
    } else if (bytes < 4) {
        hd_operand position = hd_word(b, (uint32_t)(offset % 4 * 8));
        value = HD_COMPUTE(b, HD_OP_BFI, (hd_mods){.type = HD_TYPE_U32}, value, reg, position,
                           hd_word(b, 8 * bytes));
    }
    hd_assign(b, reg, value);
}

void hd_push_value_words(hd_builder *b, hd_operand_list *words, hd_operand value)
{
    hd_operand low = value, high = HD_NO_OPERAND;
    if (value.class == HD_CLASS_PRED) {
        hd_operand one = hd_word(b, 1);
        low = HD_COMPUTE(b, HD_OP_SEL, HD_PLAIN, one, hd_word(b, 0), value);
    } else if (value.class == HD_CLASS_DOUBLE) {
        low = HD_COMPUTE(b, HD_OP_LOW, HD_PLAIN, value);
        high = HD_COMPUTE(b, HD_OP_HIGH, HD_PLAIN, value);
    }
    HD_PUSH(&b->lowering->scratch, words, low);
    if (high.kind != HD_OPERAND_NONE)
        HD_PUSH(&b->lowering->scratch, words, high);
}

hd_operand hd_value_of_words(hd_builder *b, hd_class class, const hd_operand *words)
{
    if (class == HD_CLASS_DOUBLE)
        return HD_COMPUTE(b, HD_OP_PACK64, HD_PLAIN, words[0], words[1]);
    if (class == HD_CLASS_WORD)
        return words[0];
    return HD_COMPUTE(b, HD_OP_ISETP, ((hd_mods){.type = HD_TYPE_U32, .variant = HD_CMP_NE}),
                      words[0], hd_word(b, 0));
}

void hd_push_variable_words(hd_builder *b, hd_operand_list *words, uint32_t variable)
{
    const hd_ptx_variable *declared = &b->body->variables[variable];
    if (declared->space == HD_PTX_REG) {
        for (uint32_t i = 0; i < hd_registers_of(declared); i++)
            hd_push_value_words(b, words, hd_body_register(b, declared->reg + i));
        return;
    }
    for (uint32_t i = 0; i < hd_words_of(declared); i++) {
        hd_operand word = parameter_word(b, variable, i);
        HD_PUSH(&b->lowering->scratch, words, word);
    }
}

void hd_set_variable_words(hd_builder *b, uint32_t variable, const hd_operand *words)
{
    const hd_ptx_variable *declared = &b->body->variables[variable];
    if (declared->space == HD_PTX_REG) {
        uint32_t count = hd_registers_of(declared);
        for (uint32_t i = 0; i < count; i++, words += hd_words_of(declared) / count) {
            hd_operand reg = hd_body_register(b, declared->reg + i);
            hd_assign(b, reg, hd_value_of_words(b, reg.class, words));
        }
        return;
    }
    for (uint32_t i = 0; i < hd_words_of(declared); i++)
        set_parameter_word(b, variable, i, words[i]);
}

void hd_clear_parameter(hd_builder *b, uint32_t variable)
{
    if (b->homes[variable].kind == HD_HOME_WORDS)
        for (uint32_t i = 0; i < hd_words_of(&b->body->variables[variable]); i++)
            set_parameter_word(b, variable, i, hd_word(b, 0));
}

void hd_enter_body(hd_builder *b, const hd_operand *arguments)
{
    const hd_ptx_signature *signature = &b->symbol->function->signature;
    for (uint32_t i = 0; i < signature->result_count; i++)
        hd_clear_parameter(b, i);
    for (uint32_t i = 0; i < signature->param_count; i++) {
        hd_set_variable_words(b, signature->result_count + i, arguments);
        arguments += hd_words_of(&signature->variables[signature->result_count + i]);
    }
}

hd_operand_list hd_leave_body(hd_builder *b)
{
    hd_operand_list results = {0};
    for (uint32_t i = 0; i < b->symbol->function->signature.result_count; i++)
        hd_push_variable_words(b, &results, i);
    return results;
}

void hd_send_words(hd_builder *b, const hd_operand_list *words)
{
    for (uint32_t i = 0; i < words->count; i++)
        hd_move(b, hd_fixed(HD_FIXED_TRANSFER + i), words->items[i]);
}

hd_operand *hd_receive_words(hd_builder *b, const hd_ptx_variable *variables, uint32_t count)
{
    hd_operand_list words = {0};
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t k = 0; k < hd_words_of(&variables[i]); k++) {
            hd_operand from = hd_fixed(HD_FIXED_TRANSFER + (uint32_t)words.count);
            hd_operand word = HD_COMPUTE(b, HD_OP_MOV, HD_PLAIN, from);
            HD_PUSH(&b->lowering->scratch, &words, word);
        }
    }
    return words.items;
}
