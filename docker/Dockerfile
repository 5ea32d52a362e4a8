# marian-wmt with its engine. `marian-wmt engine build` runs this file; docs/containers.md explains it.
#
#   --target cuda    Marian compiled from source (the default)
#   --target wheel   the Marian of the pymarian wheel, for a build of minutes
#
# Debian and Ubuntu drop a package's version at each security update, so pinning one would break the build.
# hadolint global ignore=DL3008

ARG CUDA_VERSION=12.8.1
ARG BUILD_IMAGE=docker.io/nvidia/cuda:${CUDA_VERSION}-devel-ubuntu22.04
ARG RUNTIME_IMAGE=docker.io/library/debian:12-slim


FROM ${RUNTIME_IMAGE} AS package
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates python3 python3-venv \
 && rm -rf /var/lib/apt/lists/* \
 && python3 -m venv /opt/venv \
 && useradd --create-home --uid 1000 marian \
 && install -d -o marian -g marian /work
ENV PATH=/opt/venv/bin:$PATH LANG=C.UTF-8 NVIDIA_DRIVER_CAPABILITIES=compute,utility

# The dependencies come first, so that a change to the package reuses their layer.
WORKDIR /src
COPY pyproject.toml ./
RUN python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' > all.txt \
 && grep ^pymarian all.txt > /opt/engine.txt \
 && grep -v ^pymarian all.txt > others.txt \
 && pip install --no-cache-dir -r others.txt

# In an installed package, the context is the package itself, which holds these folders too.
ARG PACKAGE=marian_wmt
COPY README.md ./
COPY docker docker
COPY recipes recipes
COPY third_party third_party
COPY ${PACKAGE} marian_wmt
RUN for name in *; do rm -rf "marian_wmt/$name"; done \
 && pip install --no-cache-dir --no-deps /src
WORKDIR /work
# Or every new container would compile the built-in engine again.
RUN python -c 'from marian_wmt.engine.builtin.loading import precompile; precompile()'
ENTRYPOINT ["marian-wmt"]
CMD ["--help"]


FROM package AS wheel
RUN pip install --no-cache-dir -r /opt/engine.txt \
 && ln -s pymarian /opt/venv/bin/marian
USER 1000:1000
RUN marian-wmt doctor


FROM ${BUILD_IMAGE} AS compiler
ARG GCC_VERSION=11
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    ca-certificates cmake "g++-${GCC_VERSION}" git intel-mkl libssl-dev make python3 \
 && rm -rf /var/lib/apt/lists/*

WORKDIR /marian
COPY third_party/marian.toml /pin.toml
RUN git init . \
 && git remote add origin "$(sed -n 's/^repository = "\(.*\)"/\1/p' /pin.toml)" \
 && git fetch --depth 1 origin "$(sed -n 's/^commit = "\(.*\)"/\1/p' /pin.toml)" \
 && git checkout FETCH_HEAD \
 && git submodule update --init --recursive

# Marian's switches for GPUs end at sm_86, so they are off, and one list goes to both Marian and NCCL.
# The last architecture is kept as PTX too. Marian uses a part of Thrust that CUDA 12.8 deprecates, and would
# treat that warning as an error.
# The other options are those that the wheel was built with.
# The check reads Marian's own library: in the program, cuBLAS would supply every architecture.
ARG GPU_ARCHITECTURES="60 70 75 80 86 89 90 100 120"
ARG CPU_ARCHITECTURE=x86-64
ARG JOBS=8
RUN flags="" \
 && for sm in ${GPU_ARCHITECTURES}; do flags="$flags-gencode=arch=compute_$sm,code=sm_$sm;"; done \
 && flags="$flags-gencode=arch=compute_$sm,code=compute_$sm" \
 && echo "$flags" > gencode.txt \
 && cmake -S . -B build \
    -DCMAKE_BUILD_TYPE=Slim \
    -DCMAKE_C_COMPILER="gcc-${GCC_VERSION}" -DCMAKE_CXX_COMPILER="g++-${GCC_VERSION}" \
    -DBUILD_ARCH="${CPU_ARCHITECTURE}" -DCOMPILE_AVX2=OFF -DCOMPILE_AVX512=OFF \
    -DCOMPILE_CPU=ON -DUSE_MKL=ON -DUSE_FBGEMM=ON \
    -DCOMPILE_CUDA=ON -DUSE_NCCL=ON \
    -DCUDA_NVCC_FLAGS:STRING="$flags;-Xcompiler=-Wno-deprecated-declarations" \
    -DCOMPILE_PASCAL=OFF -DCOMPILE_VOLTA=OFF -DCOMPILE_TURING=OFF -DCOMPILE_AMPERE=OFF -DCOMPILE_AMPERE_RTX=OFF \
    -DUSE_SENTENCEPIECE=ON -DUSE_STATIC_LIBS=ON -DUSE_TCMALLOC=OFF -DUSE_DOXYGEN=OFF \
 && make -C build -j "${JOBS}" NVCC_GENCODE="$(tr ';' ' ' < gencode.txt)" marian_train \
 && cuobjdump --list-elf "$(find build -name libmarian_cuda.a)" > kernels.txt \
 && for sm in ${GPU_ARCHITECTURES}; do grep -F ".sm_$sm." kernels.txt || exit 1; done


FROM package AS cuda
COPY --from=compiler /marian/build/marian /usr/local/bin/marian
COPY --from=compiler /marian/LICENSE.md /usr/local/share/doc/marian/LICENSE.md
ENV MARIAN_WMT_MARIAN=/usr/local/bin/marian
USER 1000:1000
RUN marian-wmt doctor
