"""Fetching a benchmark file once."""

import os
import sys
import zipfile
from http.client import IncompleteRead
from pathlib import Path, PurePosixPath

import platformdirs
import pooch

from canet.errors import CaNetError
from canet.saving.files import replacing


def data_folder() -> Path:
    chosen = os.environ.get("CANET_DATA_DIR")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("canet")


def fetch(file: str, url: str, md5: str) -> Path:
    """The file's place in the data folder. ``url`` and ``md5`` may be a zip archive's."""
    path = data_folder() / file
    if path.is_file():
        return path
    archived = url.endswith(".zip")
    by_hand = (
        f"put {file} from {'the archive ' if archived else ''}{url} into {path.parent.resolve()}"
    )
    with replacing(path) as scratch:
        try:
            download = _download(url, md5, scratch.with_name(f"{file}.download"))
        except OSError as error:
            raise CaNetError(f"could not download {file} ({_reason(error)}); {by_hand}") from error
        except ValueError as error:
            raise CaNetError(
                f"the download of {file} has the wrong checksum; try again, or {by_hand}"
            ) from error
        if archived:
            with zipfile.ZipFile(download) as archive:
                members = [name for name in archive.namelist() if PurePosixPath(name).name == file]
                if not members:
                    raise CaNetError(
                        f"the archive {url} holds no {file}; put it into {path.parent}"
                    )
                scratch.write_bytes(archive.read(members[0]))
        else:
            scratch.write_bytes(download.read_bytes())  # pooch's file is for its owner only.
    return path


def _download(url: str, md5: str, to: Path) -> Path:
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True  # It would announce the scratch path.
    try:
        pooch.retrieve(url, f"md5:{md5}", to.name, to.parent, progressbar=sys.stderr.isatty())
    finally:
        logger.disabled = was_disabled
    return to


def _reason(error: BaseException) -> str:
    """The first cause, which requests wraps in several layers about its connection pool."""
    while not isinstance(error, IncompleteRead):
        if (cause := error.__cause__ or error.__context__) is None:
            return str(error)
        error = cause
    return "it was cut short"
