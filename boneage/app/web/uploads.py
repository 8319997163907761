"""Receiving one file, which may be a ZIP archive of many."""

import json
import zipfile
import zlib
from collections.abc import AsyncIterator
from pathlib import Path, PurePosixPath
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Header, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from boneage.app.errors import TooLargeError
from boneage.app.room import Room
from boneage.app.web.parameters import TheRoom, author, printable, remembered_reader
from boneage.app.web.reasons import word_reason
from boneage.core.errors import BoneAgeError
from boneage.core.files import writing
from boneage.core.languages import Catalogue
from boneage.imaging.archives import archive_members, close_archives, is_archive, open_file
from boneage.imaging.walking import ImageFile, find_files
from boneage.tables.ids import IMAGE_SUFFIX

_ = Catalogue(__file__)
router = APIRouter()

MOST_BYTES = 4_000_000_000
MOST_FILES_A_DROP = 20_000
_MOST_NAME_CHARACTERS = 120


def too_large() -> str:
    return _("The file is larger than the limit of {size} GB.", size=MOST_BYTES // 10**9)


def _file_name(x_file_name: Annotated[str, Header()] = "") -> str:
    return _shown(unquote(x_file_name))


async def _received(
    request: Request, room: TheRoom, content_length: Annotated[int, Header()], name: Annotated[str, Depends(_file_name)]
) -> AsyncIterator[Path]:
    """The body, alone in a folder until the response has been sent. Of its name it has only a known suffix."""
    if content_length > MOST_BYTES or "transfer-encoding" in request.headers:
        raise TooLargeError(too_large())
    room.images.check_room(content_length)
    suffix = PurePosixPath(name).suffix.lower()
    with room.images.scratch() as folder:
        path = folder / f"upload{suffix if suffix == '.zip' or IMAGE_SUFFIX.fullmatch(suffix) else ''}"
        try:
            with writing(path), path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
        except ClientDisconnect:
            raise BoneAgeError(_("The upload was cut off.")) from None
        try:
            yield path
        finally:
            close_archives()


@router.post("/cases")
def add(
    request: Request,
    room: TheRoom,
    path: Annotated[Path, Depends(_received)],
    name: Annotated[str, Depends(_file_name)],
) -> StreamingResponse:
    """A line of JSON for each image, as it is done."""
    files, reader = find_files([path.parent]).files, author(remembered_reader(request))

    async def progress() -> AsyncIterator[str]:
        if not files:
            yield json.dumps({"outcome": "skipped", "done": 1, "total": 1}) + "\n"
        for done, file in enumerate(files, start=1):
            line = await run_in_threadpool(_add, room, file, name if file.path == path else _shown(file.name), reader)
            yield json.dumps(line | {"done": done, "total": len(files)}) + "\n"

    return StreamingResponse(progress(), media_type="application/x-ndjson")


def _add(room: Room, file: ImageFile, file_name: str, reader: str) -> dict[str, object]:
    try:
        if is_archive(file.path):
            archive_members(file.path)  # an archive is listed itself only if this fails, and this says why
        with open_file(file.path) as source:
            record, new = room.add(source, file_name, reader)
    except BoneAgeError as error:
        return {"problem": word_reason(str(error))}
    except zipfile.BadZipFile, zlib.error, EOFError:
        return {"problem": _("A file in the ZIP is damaged.")}
    return {"outcome": "added" if new else "duplicate", "number": record.number}


def _shown(name: str) -> str:
    """Without its folders, which are often named after the patient."""
    return printable(PurePosixPath(name.replace("\\", "/")).name)[-_MOST_NAME_CHARACTERS:]
