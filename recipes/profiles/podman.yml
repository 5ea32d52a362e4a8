# This machine, with the Marian of the image that `marian-wmt engine build --with podman` makes.
marian: podman:localhost/marian-wmt
