/* Which files the page may quote. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/excerpt.h"
#include "report/source_file.h"

static void make_file(const char *path, const char *bytes, size_t count)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fwrite(bytes, 1, count, file);
    fclose(file);
}

static void expect_refusal(const char *path, const char *why)
{
    hd_arena arena = {0};
    hd_source_file source = hd_read_source_file(path, &arena);
    assert_null(source.text);
    assert_contains(source.refusal, why);
    hd_arena_release(&arena);
    unlink(path);
}

static void only_regular_text_files_of_bounded_size_with_a_source_name_are_read(void **state)
{
    (void)state;
    char folder[] = "source_file_test.XXXXXX";
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    make_file("notes.txt", "text", 4);
    make_file("binary.cu", "a\0b", 3);
    make_file("huge.cu", "", 0);
    make_file("fine.CUH", "int a;", 6);
    assert_true(symlink("notes.txt", "link.cu") == 0 && mkfifo("pipe.cu", 0600) == 0 &&
                truncate("huge.cu", HD_MOST_SOURCE_BYTES + 1) == 0);
    hd_arena arena = {0};
    assert_string_equal(hd_read_source_file("fine.CUH", &arena).text, "int a;");
    hd_arena_release(&arena);
    expect_refusal("link.cu", "name");
    expect_refusal("notes.txt", "name");
    expect_refusal("binary.cu", "not text");
    expect_refusal("huge.cu", "larger");
    expect_refusal("pipe.cu", "regular");
    expect_refusal("absent.cu", "not on this machine");
    assert_true(unlink("fine.CUH") == 0 && chdir("..") == 0 && rmdir(folder) == 0);
}

static void an_excerpt_has_the_lines_near_those_wanted(void **state)
{
    (void)state;
    const char text[] = "1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7";
    hd_arena arena = {0};
    hd_excerpt excerpt;
    assert_true(
        hd_excerpt_take(&excerpt, text, strlen(text), (uint32_t[]){7, 1, 99}, 3, 1, &arena));
    assert_int_equal(excerpt.count, 4);
    for (size_t i = 0; i < excerpt.count; i++) {
        assert_int_equal(excerpt.lines[i].number, "1267"[i] - '0');
        assert_string_equal(excerpt.lines[i].text, ((char[]){"1267"[i], 0}));
    }
    hd_arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_regular_text_files_of_bounded_size_with_a_source_name_are_read),
        cmocka_unit_test(an_excerpt_has_the_lines_near_those_wanted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
