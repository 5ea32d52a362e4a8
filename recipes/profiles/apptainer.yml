# This machine, with the Marian of the image, converted for Apptainer.
marian: apptainer:~/marian-wmt.sif
