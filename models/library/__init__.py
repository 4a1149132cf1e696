"""Library search: an encoder of spectra, and the cosine similarity of its features to each reference's."""
