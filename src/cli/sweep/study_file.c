/* study_file.c: the sweep file. It looks like a config file, but a command is too long for inih's
 * lines and may quote its comment characters. See docs/sweep.md. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/sweep/study.h"

#define VERSION "1"
#define SPACES " \t"

enum { FILE_BYTES = 1 << 20, LINE_BYTES = 16384, MOST_WORDS = 1024 };

typedef enum { TOP, PROGRAMS, RECORDINGS, SET, VARY, SECTIONS } section;
static const char *const section_names[SECTIONS] = {"sweep", "programs", "recordings", "set",
                                                    "vary"};

typedef struct {
    hd_study *study;
    hd_origin origin;
    section section;
    const char *words[MOST_WORDS];
    size_t count;
    hd_error *err;
} reader;

#define FAIL(r, format, ...) \
    hd_fail((r)->err, HD_ERR_ARGUMENT, "%s: " format, (r)->origin.place, __VA_ARGS__)

static char *trim(char *text)
{
    text += strspn(text, SPACES);
    for (size_t length = strlen(text); length && strchr(SPACES, text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

/* Cuts one word out of the text at *at, in place. Returns NULL if a quote is left open. */
static char *cut_word(char **at, const char *ends, char *ended_by)
{
    char *word = *at, *in = word, *out = word, *solid = word;
    for (char quote = '\0'; quote || !strchr(ends, *in); in++) {
        if (!*in)
            return NULL;
        if (quote ? *in == quote : strchr("\"'", *in) != NULL) {
            quote = (char)(quote ? '\0' : *in);
            continue;
        }
        *out++ = *in;
        solid = quote || !strchr(SPACES, *in) ? out : solid;
    }
    *ended_by = *in;
    *at = in + (*in != '\0');
    *solid = '\0';
    return word;
}

/* Spaces part a command's words, and commas a list's. Outside quotes, # and ; start a comment,
 * though not inside a command's word. */
static bool split(reader *r, char *text, bool command)
{
    r->count = 0;
    for (char end = ' '; !strchr("#;", end);) {
        text += strspn(text, SPACES);
        if (strchr("#;", *text) && end != ',')
            break;
        if (command && strchr("<>|&", *text))
            return FAIL(r, "no shell reads this line; for %c, write sh -c '...'", *text);
        if (r->count == MOST_WORDS)
            return FAIL(r, "a line may have %d words", MOST_WORDS);
        r->words[r->count] = cut_word(&text, command ? SPACES : ",#;", &end);
        if (!r->words[r->count++])
            return FAIL(r, "%s", "a quote is left open");
    }
    return r->count > 0 || FAIL(r, "%s", "there is no value after '='");
}

static bool open_section(reader *r, char *line)
{
    line[strcspn(line, "#;")] = '\0';
    char *end = strchr(line, ']');
    if (!end || *trim(end + 1))
        return FAIL(r, "%s", "a [section] must stand alone on its line");
    *end = '\0';
    hd_nearest nearest = {.wanted = trim(line + 1)};
    for (r->section = 0; r->section < SECTIONS; r->section++) {
        if (strcasecmp(section_names[r->section], nearest.wanted) == 0)
            return true;
        hd_nearest_offer(&nearest, section_names[r->section]);
    }
    return FAIL(r, "there is no section [%s]; did you mean [%s]?", nearest.wanted, nearest.best);
}

/* The study splits it again, so quotes may also stand around a whole list. */
static bool take_axis(reader *r, const char *key, bool varied)
{
    if (!varied && r->count > 1)
        return FAIL(r, "%s has several values, so it goes under [vary]", key);
    char values[LINE_BYTES] = "";
    for (size_t i = 0, length = 0; i < r->count; i++)
        length += (size_t)sprintf(values + length, "%s%s", i ? "," : "", r->words[i]);
    return hd_study_add_axis(r->study, r->origin, key, values, varied, r->err);
}

static bool take_top(reader *r, const char *key)
{
    if (strcasecmp(key, "version") == 0)
        return (r->count == 1 && strcmp(r->words[0], VERSION) == 0) ||
               FAIL(r, "this release reads sweep files of version " VERSION ", not '%s'",
                    r->words[0]);
    if (strcasecmp(key, "gpu") == 0)
        return take_axis(r, key, true);
    if (strcasecmp(key, "plugin") != 0)
        return FAIL(r,
                    "expected version, gpu or plugin, not '%s'; an option of the GPU goes under "
                    "[set] or [vary]",
                    key);
    for (size_t i = 0; i < r->count; i++)
        if (!hd_study_add_plugin(r->study, r->origin, r->words[i], r->err))
            return false;
    return true;
}

/* Quotes may also stand around a whole command: that is one word, which names no file. */
static bool split_command(reader *r, char *text)
{
    if (!split(r, text, true))
        return false;
    const char *path = hd_arena_path(&r->study->text, r->origin.folder, r->words[0]);
    if (r->count > 1 || !strpbrk(r->words[0], SPACES) || (path && access(path, F_OK) == 0))
        return true;
    return split(r, text + (r->words[0] - text), true);
}

static bool take_line(reader *r, char *line)
{
    if (strchr("#;", line[0]))
        return true;
    if (line[0] == '[')
        return open_section(r, line);
    char *value = line + strcspn(line, "=:");
    if (!*value || value == line)
        return FAIL(r, "%s", "expected 'name = value' or '[section]'");
    *value++ = '\0';
    const char *key = trim(line);
    if (!(r->section == PROGRAMS ? split_command(r, value) : split(r, value, false)))
        return false;
    if (r->section == RECORDINGS && r->count > 1)
        return FAIL(r, "%s must be one file; quote a name that has a comma", key);
    if (r->section == PROGRAMS || r->section == RECORDINGS)
        return hd_study_add_workload(r->study, r->origin, key, r->words, r->count,
                                     r->section == RECORDINGS, r->err);
    return r->section == TOP ? take_top(r, key) : take_axis(r, key, r->section == VARY);
}

/* A no-break space becomes an ordinary one. */
static bool copy_line(reader *r, const char **at, const char *end, char line[LINE_BYTES])
{
    const char *in = *at;
    size_t length = 0;
    for (; in < end && *in != '\r' && *in != '\n'; in++) {
        if (!*in)
            return FAIL(r, "%s", "this is not plain text; save the file as UTF-8");
        if (length + 1 == LINE_BYTES)
            return FAIL(r, "the line is longer than %d bytes", LINE_BYTES - 1);
        bool no_break = strncmp(in, "\xc2\xa0", 2) == 0;
        line[length++] = (char)(no_break ? ' ' : *in);
        in += no_break;
    }
    line[length] = '\0';
    *at = in + (strncmp(in, "\r\n", 2) == 0 ? 2 : 1);
    return true;
}

/* A NUL follows the text. */
static bool parse(hd_study *study, const char *path, const char *text, size_t length, hd_error *err)
{
    char place[PATH_MAX + 16], folder[PATH_MAX], line[LINE_BYTES];
    const char *slash = strrchr(path, '/'), *end = text + length;
    snprintf(place, sizeof place, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    if (!realpath(place, folder))
        return hd_fail(err, HD_ERR_HOST, "%s: %s", path, strerror(errno));
    reader r = {.study = study, .origin = {place, folder}, .err = err};
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (int number = 1; text < end; number++) {
        snprintf(place, sizeof place, "%s:%d", path, number);
        if (!copy_line(&r, &text, end, line) || !take_line(&r, trim(line)))
            return false;
    }
    return true;
}

bool hd_study_read(hd_study *study, const char *path, hd_error *err)
{
    FILE *in = fopen(path, "rbe");
    if (!in)
        return hd_fail(err, HD_ERR_HOST, "%s: %s", path, strerror(errno));
    char *text = calloc(FILE_BYTES + 2, 1);
    size_t length = text ? fread(text, 1, FILE_BYTES + 1, in) : 0;
    bool read = false;
    if (!text)
        hd_out_of_memory(err);
    else if (ferror(in))
        hd_error_set(err, HD_ERR_HOST, "%s: %s", path, strerror(errno));
    else if (length > FILE_BYTES)
        hd_error_set(err, HD_ERR_ARGUMENT, "%s: a sweep file may hold %d bytes", path, FILE_BYTES);
    else
        read = parse(study, path, text, length, err);
    free(text);
    fclose(in);
    return read;
}
