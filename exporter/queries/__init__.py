"""Question in, result out. Pure and serialisable, so that commands, pages and the API share them."""
