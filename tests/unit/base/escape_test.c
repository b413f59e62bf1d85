/* Users' text stays text in markup, CSV and JSON. */
#include "unit.h"

#include <stdio.h>

#include "base/escape.h"

#define BAD "\xef\xbf\xbd"

static void expect(void (*write)(FILE *, const char *), const char *text, const char *expected)
{
    char buffer[256] = "";
    FILE *out = fmemopen(buffer, sizeof buffer, "w");
    write(out, text);
    fclose(out);
    assert_string_equal(buffer, expected);
}

static void markup_has_no_tag_entity_or_quote_of_the_text(void **state)
{
    (void)state;
    expect(hd_write_markup, "<script a='\"&'>", "&lt;script a=&#39;&quot;&amp;&#39;&gt;");
    expect(hd_write_markup, "a\tb\033", "a\tb" BAD);
}

static void bytes_that_are_not_utf8_are_replaced_and_letters_kept(void **state)
{
    (void)state;
    expect(hd_write_markup, "\xc3\x9c\xf0\x9f\xa7\xb5", "\xc3\x9c\xf0\x9f\xa7\xb5");
    expect(hd_write_markup, "\xc0\xbc", BAD BAD);         /* an overlong < */
    expect(hd_write_markup, "\xed\xa0\x80", BAD BAD BAD); /* a surrogate */
    expect(hd_write_markup, "\xe2<", BAD "&lt;");
    expect(hd_write_json_string, "\xf0\x9f", "\"" BAD BAD "\"");
}

static void write_three(FILE *out, const char *text)
{
    hd_write_markup_cut(out, text, 3);
}

static void a_cut_counts_characters_and_shows(void **state)
{
    (void)state;
    expect(write_three, "a<\xc3\x9c", "a&lt;\xc3\x9c");
    expect(write_three, "abcd", "ab\xe2\x80\xa6");
}

static void csv_fields_are_quoted_as_rfc_4180_says(void **state)
{
    (void)state;
    expect(hd_write_csv_field, "plain", "plain");
    expect(hd_write_csv_field, "", "");
    expect(hd_write_csv_field, "f<1, 2>", "\"f<1, 2>\"");
    expect(hd_write_csv_field, "say \"a\"\n", "\"say \"\"a\"\"\n\"");
}

static void a_formula_stays_text_and_a_number_a_number(void **state)
{
    (void)state;
    expect(hd_write_csv_field, "=1+1", "'=1+1");
    expect(hd_write_csv_field, " @SUM(A1,A2)", "\"' @SUM(A1,A2)\"");
    expect(hd_write_csv_field, "-1+A1", "'-1+A1");
    expect(hd_write_csv_field, "+", "'+");
    expect(hd_write_csv_field, "-1.5e-07", "-1.5e-07");
}

static void json_strings_escape_quotes_and_controls(void **state)
{
    (void)state;
    expect(hd_write_json_string, "a\"\\\n", "\"a\\\"\\\\\\u000a\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(markup_has_no_tag_entity_or_quote_of_the_text),
        cmocka_unit_test(bytes_that_are_not_utf8_are_replaced_and_letters_kept),
        cmocka_unit_test(a_cut_counts_characters_and_shows),
        cmocka_unit_test(csv_fields_are_quoted_as_rfc_4180_says),
        cmocka_unit_test(a_formula_stays_text_and_a_number_a_number),
        cmocka_unit_test(json_strings_escape_quotes_and_controls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
