"""Downloads from Hugging Face. Nothing else in the index uses the network."""

import io
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tqdm import tqdm

from vinv.index.vectors import convert
from vinv.messages.errors import VinvError
from vinv.messages.vectors import Downloaded


def download_for_conversion(
    repo: str, revision: str | None, folder: Path, downloaded: Downloaded
) -> None:
    download(repo, convert.CONFIG, revision, folder, downloaded)
    convert.check_convertible(folder)  # before the weights, which may be gigabytes
    for file in (convert.POOLING, convert.TOKENIZER, convert.WEIGHTS):
        download(repo, file, revision, folder, downloaded)


def download(
    repo: str, file: str, revision: str | None, folder: Path, downloaded: Downloaded
) -> Path:
    class Reporter(tqdm):  # type: ignore[type-arg]
        def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def display(self, *_: Any, **__: Any) -> None:
            downloaded(file, int(self.n), int(self.total or 0))

    try:
        path = hf_hub_download(repo, file, revision=revision, local_dir=folder, tqdm_class=Reporter)
    except Exception as error:  # the client's errors, and those of its transports, share no base
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
        raise VinvError(
            f"Cannot download {file} of {repo} from Hugging Face: {cause}.",
            "Check the name and the network, then run `vinv index` again. Or set `search.model`"
            " to a GGUF file on this machine.",
        ) from error
    return Path(path)
