/* Tells what a file really is, from its first bytes, when it is not what it was given as. */
#include "frontend/file.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Where a zip archive has the length of its first member's name, and that name. */
enum { ZIP_NAME_LENGTH_AT = 26, ZIP_NAME_AT = 30 };

static bool has_at(span bytes, size_t at, const char *mark)
{
    return at <= bytes.size && span_starts_with((span){bytes.data + at, bytes.size - at}, mark);
}

static bool is_npz(span zip)
{
    if (zip.size < ZIP_NAME_AT)
        return false;
    size_t end = ZIP_NAME_AT + (size_t)zip.data[ZIP_NAME_LENGTH_AT];
    return has_at(zip, end - strlen(".npy"), ".npy");
}

static bool is_web_page(span text)
{
    static const char *const starts[] = {"<!doctype", "<html", "<?xml"};
    size_t at = has_at(text, 0, "\xef\xbb\xbf") ? strlen("\xef\xbb\xbf") : 0;
    while (at < text.size && isspace(text.data[at]))
        at++;
    for (int i = 0; i < COUNT_OF(starts); i++)
        if (text.size - at >= strlen(starts[i]) &&
            strncasecmp((const char *)text.data + at, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

#define EXPORT "export a model with torch.onnx.export, and tensors as .safetensors or .npy"
static const char pickle[] = "this is a Python pickle, such as a PyTorch checkpoint; " EXPORT;

const char *file_certain_kind(span bytes)
{
    if (has_at(bytes, 0, "version https://git-lfs"))
        return "this is a Git LFS pointer, not the file itself; fetch it with 'git lfs pull'";
    if (is_web_page(bytes))
        return "this is a web page; download the raw file instead";
    if (has_at(bytes, 0, "PK\x03\x04"))
        return is_npz(bytes) ? "this is a NumPy .npz archive; unzip it, and give each array as "
                               "--input NAME=FILE.npy"
                             : "this is a zip archive, such as a PyTorch checkpoint; " EXPORT;
    /* What torch.save wrote before it wrote zip archives. */
    return has_at(bytes, 0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46") ? pickle : NULL;
}

/* Without a byte-order mark, the zeros beside the opening brace of JSON tell. */
static bool is_wide_text(span text)
{
    return has_at(text, 0, "\xff\xfe") || has_at(text, 0, "\xfe\xff") ||
           has_at(text, 2, "\xfe\xff") ||
           (text.size >= 4 && ((text.data[0] == '{' && !text.data[1] && text.data[2]) ||
                               (!text.data[0] && text.data[1] == '{')));
}

const char *file_mistaken_kind(span bytes)
{
    static const struct {
        size_t at;
        const char *mark, *kind;
    } kinds[] = {
        {0, "\x80\x02", pickle},
        {0, "\x80\x03", pickle},
        {0, "\x80\x04\x95", pickle},
        {0, "\x80\x05\x95", pickle},
        {0, "\x89HDF", "this is an HDF5 file, such as a Keras model; export it as ONNX"},
        {4, "TFL3", "this is a TensorFlow Lite model; convert it to ONNX"},
        {0, "GGUF", "this is a GGUF file; use an ONNX export of the model"},
        {0, "\x93NUMPY", "this is a NumPy array; name it .npy and give it as --input NAME=FILE"},
        {0, "\x1f\x8b", "this is compressed with gzip; unpack it first"},
    };
    if (bytes.size == 0)
        return "the file is empty; write or download it again";
    if (file_certain_kind(bytes))
        return file_certain_kind(bytes);
    /* The top byte of its header's size is 0, which tells it from JSON. */
    if (has_at(bytes, sizeof(uint64_t), "{\"") && !bytes.data[sizeof(uint64_t) - 1])
        return "this is a safetensors file, which holds tensors but no graph; its name must end in "
               ".safetensors";
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (has_at(bytes, kinds[i].at, kinds[i].mark))
            return kinds[i].kind;
    return is_wide_text(bytes) ? "this is UTF-16 or UTF-32 text; save it as UTF-8" : NULL;
}
