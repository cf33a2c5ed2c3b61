/* Classifies handwritten digits with no heap, no operating system and no runtime library. */
#include "board.h"
#include "digits.h"

/* A letter for each pixel: from a, blank, to q, full of ink. */
static const char *const samples[] = {
    "aalqpdaaafqmlnaaadnbfpaaaaaamlaaaaabqhaaaaakpaaaaamqqlbaaanninqi",
    "abpocaaaagoaadcaacqdcndaaalopjaaaahqlaaaaapnoaaaacpeqdaaabpqmbaa",
    "acnqkaaaampjqcaaakibqgaaabbcqgaaaaakpcaaaacpjaaaacpqjigaabnqqqqd",
    "aajhaaaaaajlaaaaaapeaaaaacqbaaaaafqiojaaafqpijkaadqcahlaaahoqmba",
};

/* All the memory that the model uses. Its weights stay in flash. */
static _Alignas(DIGITS_INIT_ALIGNMENT) char memory[DIGITS_INIT_SIZE];

/* The likeliest digit, or -1 on failure. */
static int classify(tg_context *context, const char *letters)
{
    uint8_t pixels[DIGITS_PIXELS_COUNT];
    float chances[DIGITS_CHANCES_COUNT];
    for (int i = 0; i < DIGITS_PIXELS_COUNT; i++)
        pixels[i] = (uint8_t)(letters[i] - 'a');
    if (digits_run(context, pixels, chances) != TG_OK)
        return -1;
    int best = 0;
    for (int i = 1; i < DIGITS_CHANCES_COUNT; i++)
        if (chances[i] > chances[best])
            best = i;
    return best;
}

int main(void)
{
    tg_context *context;
    if (digits_init(memory, sizeof memory, &context) != TG_OK)
        return 1;
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        int digit = classify(context, samples[i]);
        if (digit < 0)
            return 1;
        board_print((char[]){(char)('0' + digit), '\n', '\0'});
    }
    return 0;
}
