"""`python -m validate` is `boneage validate`, from a checkout. The library is `boneage.validation`."""
