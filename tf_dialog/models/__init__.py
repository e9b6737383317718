"""One file a paper, over shared encoder, decoder and discriminator parts."""
