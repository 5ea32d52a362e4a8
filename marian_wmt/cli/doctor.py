"""`marian-wmt doctor`"""

from marian_wmt.cli.recipe import Binary


def doctor(marian: Binary = None) -> None:
    """Check the engine with a tiny training, and list the devices, tools and models found."""
    import platform
    import shutil
    from importlib.metadata import version

    from marian_wmt.core.hardware import Hardware
    from marian_wmt.engine.container import RUNTIMES
    from marian_wmt.engine.image import BUILDERS
    from marian_wmt.engine.marian import Marian
    from marian_wmt.engine.self_test import self_test
    from marian_wmt.runners.run_folder import RUNS

    def tell(subject: str, finding: object) -> None:
        print(f"{subject:<12}{finding}", flush=True)

    hardware = Hardware.visible()
    tell("marian-wmt", f"{version('marian-wmt')} on Python {platform.python_version()}")
    tell("Cores", hardware.cores)
    tell("GPUs", ", ".join(f"{gpu.name} ({gpu.memory_mb:,} MB)" for gpu in hardware.gpus) or "none visible")
    tell("Disk", f"{shutil.disk_usage('.').free / 1e9:,.1f} GB free here")
    tell("Slurm", shutil.which("sbatch") or "not found")
    tell("Containers", ", ".join(filter(shutil.which, dict.fromkeys(RUNTIMES + BUILDERS))) or "not found")
    tell("Models", ", ".join(map(str, sorted(RUNS.glob("*/model")))) or f"none in {RUNS}/")
    tell("CTranslate2", version("ctranslate2"))
    engine = Marian.locate(marian)
    tell("Marian", f"{engine.ask('train', '--version')} ({engine.program})")
    self_test(engine, hardware)
    tell("Training", f"works on {hardware}")
