"""Measures tgcc against its peers; bench/README.md describes the method."""
