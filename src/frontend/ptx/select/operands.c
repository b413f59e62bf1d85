/* operands.c: PTX operands as values, results and addresses. */
#include "frontend/ptx/select/select_cluster.h"

static _Noreturn void reject_operand(hd_builder *b, const hd_ptx_operand *operand, const char *why)
{
    hd_fail_at(b, HD_ERR_PTX, operand->text.at, "%s", why);
}

uint32_t hd_operand_count(const hd_builder *b)
{
    return b->instruction->operand_count;
}

const hd_ptx_operand *hd_written(hd_builder *b, uint32_t index)
{
    if (index >= b->instruction->operand_count)
        hd_reject(b, "%.*s has too few operands", HD_TEXT(b->instruction->opcode));
    b->operands_read |= hd_bit(index % 64);
    return &b->instruction->operands[index];
}

hd_operand hd_body_register(const hd_builder *b, uint32_t index)
{
    return (hd_operand){.kind = HD_OPERAND_REGISTER,
                        .class = (uint8_t)hd_class_of(b->body->registers[index]),
                        .index = b->first_register + index};
}

/* Symbols */

const hd_symbol *hd_named_symbol(hd_builder *b, const hd_ptx_operand *name)
{
    const hd_symbol *symbol = hd_resolve_symbol(b->calls->linked, b->symbol->module, name->text);
    if (!symbol)
        hd_fail_at(b, HD_ERR_PTX, name->text.at, "%.*s is not declared%s", HD_TEXT(name->text),
                   name->text.at[0] == '%' ? ", nor is it a special register that Heddle has" : "");
    return symbol;
}

bool hd_names_variable(const hd_builder *b, const hd_ptx_operand *operand)
{
    if (operand->kind != HD_PTX_NAME)
        return operand->kind == HD_PTX_VARIABLE || operand->kind == HD_PTX_ELEMENT;
    const hd_symbol *symbol = hd_resolve_symbol(b->calls->linked, b->symbol->module, operand->text);
    return symbol && symbol->variable;
}

static hd_address shared_address(hd_builder *b, const hd_ptx_variable *variable, uint64_t offset)
{
    return (hd_address){HD_PTX_SHARED, hd_own_address(b, hd_shared_address(b->calls, variable)),
                        offset};
}

static hd_address module_variable_address(hd_builder *b, const hd_ptx_operand *name,
                                          const hd_symbol *symbol)
{
    const hd_ptx_variable *variable = symbol->variable;
    if (hd_ptx_type_table[variable->type].kind == HD_PTX_OTHER)
        hd_fail_at(b, HD_ERR_UNSUPPORTED, name->text.at,
                   "texture and surface references are not supported");
    if (!hd_is_defined(symbol) && !hd_is_dynamic_shared(variable))
        hd_fail_at(b, HD_ERR_PTX, name->text.at, "no module defines %.*s", HD_TEXT(name->text));
    if (symbol->missing.length)
        hd_fail_at(b, HD_ERR_PTX, name->text.at, "%.*s points to %.*s, which no module defines",
                   HD_TEXT(name->text), HD_TEXT(symbol->missing));
    if (variable->space == HD_PTX_SHARED)
        return shared_address(b, variable, name->value);
    hd_class class = variable->space == HD_PTX_GLOBAL ? HD_CLASS_DOUBLE : HD_CLASS_WORD;
    return (hd_address){variable->space, hd_literal(b, class, symbol->address), name->value};
}

static hd_address element_address(hd_builder *b, const hd_ptx_operand *element);

hd_address hd_variable_address(hd_builder *b, const hd_ptx_operand *variable)
{
    if (variable->kind == HD_PTX_ELEMENT)
        return element_address(b, variable);
    if (variable->suffix.length || variable->negated)
        reject_operand(b, variable, "expected a variable's plain name");
    if (variable->kind == HD_PTX_NAME)
        return module_variable_address(b, variable, hd_named_symbol(b, variable));
    const hd_ptx_variable *declared = &b->body->variables[variable->index];
    hd_home home = b->homes[variable->index];
    if (home.kind == HD_HOME_FRAME)
        return (hd_address){HD_PTX_LOCAL, b->frame, home.at + variable->value};
    if (home.kind == HD_HOME_PARAMETERS)
        return (hd_address){HD_PTX_PARAM, hd_word(b, home.at), variable->value};
    if (declared->space == HD_PTX_SHARED)
        return shared_address(b, declared, variable->value);
    if (home.kind == HD_HOME_WORDS)
        reject_operand(b, variable, "a call's parameter is reached only by ld.param and st.param");
    if (!declared->is_hoisted)
        reject_operand(b, variable, "a variable that is declared here must begin its statement");
    return module_variable_address(
        b, variable,
        &b->calls->linked->symbols[b->symbol->module->first_symbol + declared->hoisted_to]);
}

/* Values */

static hd_operand cut_to_word(hd_builder *b, hd_operand value)
{
    uint64_t bits = 0;
    if (value.class != HD_CLASS_DOUBLE)
        return value;
    return hd_is_literal(b, value, &bits) ? hd_word(b, (uint32_t)bits)
                                          : HD_COMPUTE(b, HD_OP_LOW, HD_PLAIN, value);
}

static hd_operand resized(hd_builder *b, hd_operand value, hd_class class)
{
    return class == HD_CLASS_DOUBLE ? hd_widen(b, value) : cut_to_word(b, value);
}

/* Reads an address or index that is a register plus an optional constant, or a constant alone. */
static hd_address plain_address(hd_builder *b, const hd_ptx_operand *inside, hd_ptx_space space)
{
    if (inside->kind == HD_PTX_NAME)
        hd_named_symbol(b, inside);
    if (inside->kind == HD_PTX_INTEGER)
        return (hd_address){space, hd_word(b, 0), inside->value};
    if (inside->kind != HD_PTX_REGISTER || inside->suffix.length || inside->negated ||
        b->body->registers[inside->index] == HD_PTX_PRED)
        reject_operand(b, inside, "expected an address");
    hd_operand base = hd_body_register(b, inside->index);
    unsigned bytes = hd_ptx_type_table[b->body->registers[inside->index]].bytes;
    if (bytes < 4) /* the bits above a narrow value are not defined */
        base = HD_COMPUTE(b, HD_OP_AND, HD_PLAIN, base, hd_word(b, hd_low_bits(8U * bytes)));
    return (hd_address){space, base, inside->value};
}

static hd_address element_address(hd_builder *b, const hd_ptx_operand *element)
{
    const hd_ptx_operand *array = &element->parts[0];
    if (!hd_names_variable(b, array))
        reject_operand(b, array, "expected an array");
    const hd_ptx_variable *variable = array->kind == HD_PTX_NAME
                                          ? hd_named_symbol(b, array)->variable
                                          : &b->body->variables[array->index];
    hd_address address = hd_variable_address(b, array);
    hd_address index = plain_address(b, &element->parts[1], address.space);
    hd_class class = address.base.class;
    hd_operand count = resized(b, index.base, class);
    hd_operand size = hd_literal(b, class, variable->element_bytes);
    address.base = HD_COMPUTE(b, class == HD_CLASS_DOUBLE ? HD_OP_IMAD64 : HD_OP_IMAD, HD_PLAIN,
                              count, size, address.base);
    address.offset += index.offset * variable->element_bytes;
    return address;
}

static hd_operand function_pointer(hd_builder *b, const hd_ptx_operand *name)
{
    hd_symbol *symbol = hd_resolve_symbol(b->calls->linked, b->symbol->module, name->text);
    if (!hd_is_defined(symbol))
        hd_fail_at(b, HD_ERR_PTX, name->text.at, "no module defines %.*s", HD_TEXT(name->text));
    return hd_literal(b, HD_CLASS_DOUBLE,
                      hd_function_pointer(b->calls->linked, symbol) + name->value);
}

/* A special register, or the address of a variable or function. */
static hd_operand named_value(hd_builder *b, const hd_ptx_operand *name, hd_ptx_type type)
{
    hd_operand value = name->kind == HD_PTX_NAME ? hd_read_special(b, name) : HD_NO_OPERAND;
    if (value.kind == HD_OPERAND_NONE && hd_names_variable(b, name)) {
        hd_address address = hd_variable_address(b, name);
        if (address.space == HD_PTX_GLOBAL && hd_class_of(type) != HD_CLASS_DOUBLE)
            reject_operand(b, name, "a global address needs 64 bits");
        value = hd_add_constant(b, address.base, address.offset);
    } else if (value.kind == HD_OPERAND_NONE && hd_named_symbol(b, name)) {
        value = function_pointer(b, name);
    }
    if (type == HD_PTX_PRED && hd_text_is(name->text, "%is_explicit_cluster"))
        return hd_value_of_words(b, HD_CLASS_PRED, &value);
    if (type == HD_PTX_PRED)
        reject_operand(b, name, "expected a predicate");
    return resized(b, value, hd_class_of(type));
}

static hd_operand checked_register(hd_builder *b, const hd_ptx_operand *part, hd_ptx_type type,
                                   bool loose)
{
    if (part->kind == HD_PTX_NAME)
        hd_named_symbol(b, part);
    if (part->kind != HD_PTX_REGISTER || part->suffix.length || part->value)
        reject_operand(b, part, "expected a register");
    hd_ptx_type declared = b->body->registers[part->index];
    unsigned has = hd_ptx_type_table[declared].bytes, needs = hd_ptx_type_table[type].bytes;
    if (has != needs && !(loose && needs > 0 && has > needs))
        hd_fail_at(b, HD_ERR_PTX, part->text.at, "%.*s is a .%s register, but .%s is needed here",
                   HD_TEXT(part->text), hd_ptx_type_table[declared].name,
                   hd_ptx_type_table[type].name);
    return hd_body_register(b, part->index);
}

static hd_operand read_unnegated(hd_builder *b, const hd_ptx_operand *part, hd_ptx_type type,
                                 bool loose)
{
    uint64_t bits = 0;
    switch (part->kind) {
    case HD_PTX_REGISTER: {
        hd_ptx_operand bare = *part; /* an integer may be written "r+4" */
        bits = hd_ptx_type_table[type].kind <= HD_PTX_SIGNED ? part->value : 0;
        bare.value -= bits;
        hd_operand reg = checked_register(b, &bare, type, loose);
        return hd_add_constant(b, hd_class_of(type) == HD_CLASS_WORD ? cut_to_word(b, reg) : reg,
                               bits);
    }
    case HD_PTX_NAME:
    case HD_PTX_VARIABLE:
    case HD_PTX_ELEMENT:
        return named_value(b, part, type);
    case HD_PTX_INTEGER:
    case HD_PTX_SINGLE:
    case HD_PTX_DOUBLE:
        if (!hd_ptx_literal_bits(part, type, &bits))
            hd_fail_at(b, HD_ERR_PTX, part->text.at, "not a .%s value",
                       hd_ptx_type_table[type].name);
        return hd_literal(b, hd_class_of(type), bits);
    default:
        reject_operand(b, part, "expected a register or a value");
    }
}

hd_operand hd_read_part(hd_builder *b, const hd_ptx_operand *part, hd_ptx_type type, bool loose)
{
    if (part->negated && type != HD_PTX_PRED)
        reject_operand(b, part, "only a predicate can be negated here");
    hd_operand value = read_unnegated(b, part, type, loose);
    return part->negated ? HD_COMPUTE(b, HD_OP_PMOV, (hd_mods){.negate = 1}, value) : value;
}

hd_operand hd_source(hd_builder *b, uint32_t index, hd_ptx_type type)
{
    return hd_read_part(b, hd_written(b, index), type, false);
}

uint64_t hd_constant_below(hd_builder *b, uint32_t index, uint64_t end)
{
    uint64_t value = 0;
    if (!hd_is_literal(b, hd_source(b, index, HD_PTX_U32), &value) || value >= end)
        hd_fail_at(b, HD_ERR_PTX, hd_written(b, index)->text.at, "expected a constant below %llu",
                   (unsigned long long)end);
    return value;
}

hd_operand hd_loose_source(hd_builder *b, uint32_t index, hd_ptx_type type)
{
    return hd_read_part(b, hd_written(b, index), type, true);
}

hd_operand hd_predicate_source(hd_builder *b, uint32_t index, bool *negated)
{
    const hd_ptx_operand *written = hd_written(b, index);
    *negated = written->negated;
    return read_unnegated(b, written, HD_PTX_PRED, false);
}

hd_operand hd_carry_source(hd_builder *b)
{
    return b->carry;
}

/* Results */

static hd_operand pending_result(hd_builder *b, hd_operand reg, hd_ptx_type type)
{
    hd_pending_result result = {hd_temporary(b, hd_class_of(type)), reg,
                                hd_ptx_type_table[type].kind == HD_PTX_SIGNED};
    HD_PUSH(&b->lowering->scratch, &b->results, result);
    return result.temporary;
}

hd_operand hd_write_part(hd_builder *b, const hd_ptx_operand *part, hd_ptx_type type, bool loose)
{
    if (part->kind == HD_PTX_SINK)
        return hd_temporary(b, hd_class_of(type));
    if (part->negated)
        reject_operand(b, part, "a result cannot be negated");
    return pending_result(b, checked_register(b, part, type, loose), type);
}

hd_operand hd_result(hd_builder *b, uint32_t index, hd_ptx_type type)
{
    const hd_ptx_operand *written = hd_written(b, index);
    if (written->kind != HD_PTX_PAIR)
        return hd_write_part(b, written, type, false);
    b->pairs_left ^= hd_bit(index % 64);
    return hd_write_part(b, &written->parts[0], type, false);
}

hd_operand hd_second_result(hd_builder *b, uint32_t index)
{
    const hd_ptx_operand *written = hd_written(b, index);
    if (written->kind != HD_PTX_PAIR)
        return HD_NO_OPERAND;
    b->pairs_left ^= hd_bit(index % 64);
    return hd_write_part(b, &written->parts[1], HD_PTX_PRED, false);
}

hd_operand hd_loose_result(hd_builder *b, uint32_t index, hd_ptx_type type)
{
    return hd_write_part(b, hd_written(b, index), type, true);
}

hd_operand hd_carry_result(hd_builder *b)
{
    return pending_result(b, b->carry, HD_PTX_PRED);
}

/* Addresses */

const hd_ptx_operand *hd_bracketed(hd_builder *b, uint32_t index)
{
    const hd_ptx_operand *written = hd_written(b, index);
    if (written->kind == HD_PTX_ELEMENT)
        return written;
    if (written->kind != HD_PTX_ADDRESS || written->count != 1)
        reject_operand(b, written, "expected an address in brackets");
    return &written->parts[0];
}

hd_address hd_read_address(hd_builder *b, const hd_ptx_operand *inside, hd_ptx_space space)
{
    if (hd_names_variable(b, inside)) {
        hd_address address = hd_variable_address(b, inside);
        const hd_ptx_operand *name = inside->kind == HD_PTX_ELEMENT ? inside->parts : inside;
        bool is_parameter_in_frame = space == HD_PTX_PARAM && name->kind == HD_PTX_VARIABLE &&
                                     b->body->variables[name->index].space == HD_PTX_PARAM;
        if (space != HD_PTX_GENERIC && space != address.space && !is_parameter_in_frame)
            hd_fail_at(b, HD_ERR_PTX, inside->text.at, "%.*s is not in .%s", HD_TEXT(inside->text),
                       hd_ptx_space_names[space]);
        return address;
    }
    hd_address address = plain_address(b, inside, space);
    bool is_wide = space == HD_PTX_GENERIC || space == HD_PTX_GLOBAL;
    address.base = resized(b, address.base, is_wide ? HD_CLASS_DOUBLE : HD_CLASS_WORD);
    return address;
}
