// Operators pass these codes only to the macros that report an error, which here drop them.
#pragma once
