#include "ir/suggest.h"
