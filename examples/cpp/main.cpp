// Classifies a file of handwritten digits in one batch, on every core.
#include "digits.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

constexpr size_t pixels_per_digit = 64, classes = 10;

class classifier
{
  public:
    classifier()
    {
        tg_context *created;
        check(tg_context_create(&digits_info, /* threads */ 0, &created));
        context.reset(created);
    }

    std::vector<int> operator()(const std::vector<uint8_t> &pixels)
    {
        digits_dims dims{static_cast<int64_t>(pixels.size() / pixels_per_digit)};
        std::vector<float> chances(static_cast<size_t>(digits_chances_count(&dims)));
        check(digits_run(context.get(), &dims, pixels.data(), chances.data()));

        std::vector<int> guesses;
        for (auto row = chances.begin(); row != chances.end(); row += classes)
            guesses.push_back(static_cast<int>(std::max_element(row, row + classes) - row));
        return guesses;
    }

  private:
    static void check(tg_status status)
    {
        if (status != TG_OK)
            throw std::runtime_error(tg_status_message(status));
    }

    std::unique_ptr<tg_context, void (*)(tg_context *)> context{nullptr, tg_context_destroy};
};

// A line is the true digit, and then a letter for each pixel: from a, blank, to q, full of ink.
static std::vector<uint8_t> read_pixels(const std::string &path)
{
    std::ifstream file(path);
    if (!file)
        throw std::runtime_error("cannot read " + path);
    std::vector<uint8_t> pixels;
    for (std::string label, letters; file >> label >> letters;) {
        if (letters.size() != pixels_per_digit)
            throw std::runtime_error(path + " does not hold digits of 8 by 8 pixels");
        for (char letter : letters)
            pixels.push_back(static_cast<uint8_t>(letter - 'a'));
    }
    return pixels;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        std::cerr << "usage: classify samples.txt\n";
        return 2;
    }
    try {
        classifier classify;
        for (int guess : classify(read_pixels(argv[1])))
            std::cout << guess << '\n';
    } catch (const std::exception &error) {
        std::cerr << "classify: " << error.what() << '\n';
        return 1;
    }
}
