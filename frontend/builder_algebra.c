/* The builder's short forms for linear algebra, complex numbers and Fourier transforms. */
#include <tgcc/builder.h>

tg_value tg_triangular_solve(tg_builder *b, tg_value a, tg_value y, int transposed)
{
    return tg_set_int(b, tg_binary(b, "TriangularSolve", a, y), "transA", transposed != 0);
}

tg_value tg_solve(tg_builder *b, tg_value a, tg_value y)
{
    return tg_binary(b, "Solve", a, y);
}

tg_value tg_complex(tg_builder *b, tg_value real, tg_value imaginary)
{
    return tg_binary(b, "Complex", real, imaginary);
}

tg_value tg_cholesky(tg_builder *b, tg_value a)
{
    return tg_unary(b, "Cholesky", a);
}

tg_value tg_inverse(tg_builder *b, tg_value a)
{
    return tg_unary(b, "Inverse", a);
}

tg_value tg_det(tg_builder *b, tg_value a)
{
    return tg_unary(b, "Det", a);
}

tg_value tg_real(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Real", x);
}

tg_value tg_imag(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Imag", x);
}

tg_value tg_conj(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Conj", x);
}

tg_value tg_fft(tg_builder *b, tg_value x)
{
    return tg_unary(b, "FFT", x);
}

tg_value tg_ifft(tg_builder *b, tg_value x)
{
    return tg_unary(b, "IFFT", x);
}

tg_value tg_rfft(tg_builder *b, tg_value x)
{
    return tg_unary(b, "RFFT", x);
}

tg_value tg_irfft(tg_builder *b, tg_value x)
{
    return tg_unary(b, "IRFFT", x);
}
