"""Folders of images -> predictions.csv, case pages and DICOM objects."""

import codecs
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from boneage.batch.delivery import Delivered, Delivery, InContext, put_in_context
from boneage.batch.examining import Examiner
from boneage.batch.journal import Journal
from boneage.batch.patient_details import match_table
from boneage.batch.planning import PlannedFile, in_studies, plan_files, read_headers
from boneage.batch.shown_names import ShownNames
from boneage.batch.summary import BatchSummary
from boneage.clinical.growth import check_measurements
from boneage.clinical.reading import parse_age
from boneage.clinical.rows import COLUMNS, REGION_COLUMNS, cells, masked_cells
from boneage.core.cores import usable_cores
from boneage.core.csv_files import write_rows
from boneage.core.errors import BoneAgeError, UsageError
from boneage.core.files import check_not_inputs, check_writable
from boneage.core.languages import LANGUAGES, Language
from boneage.core.person import Age, HeightReference
from boneage.core.progress import Progress, silent
from boneage.core.threads import map_in_order
from boneage.imaging.archives import close_archives
from boneage.imaging.walking import find_files
from boneage.imaging.workers import Readers
from boneage.inference.predictor import Predictor
from boneage.model.folder import REGIONAL, ModelFolder
from boneage.model.runtime import Device
from boneage.tables.mask_key import key_path, write_key
from boneage.tables.patient_details import PatientDetails
from boneage.tables.spellings import require_sex

if TYPE_CHECKING:
    from boneage.tables.table import Source, TableOptions

# Each reader holds about 100 MB, and six keep the whole under 1 GB. Shards go beyond that.
_MOST_READERS = 6


def predict_files(
    inputs: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    model: str | Path | None = None,
    table: Source | None = None,
    options: TableOptions | None = None,
    sex: str | None = None,
    age: str | Age | None = None,
    height_cm: float | None = None,
    height_reference: HeightReference = "who",
    regions: bool = False,
    reports: str | Path | None = None,
    dicom_out: str | Path | None = None,
    language: Language = "en",
    shard: tuple[int, int] = (1, 1),
    device: Device = "auto",
    progress: Progress = silent,
) -> BatchSummary:
    """Write one row for each image below `inputs`. Called again, it redoes only the rows whose inputs have changed.

    `table` is a path or a data frame. `age`, such as "10y3m", and `height_cm` are for a single examination.
    `regions` adds a column for each region's age. `shard` = (i, n) takes one of n parts; i may count from 0 or from 1.
    """
    roots = [Path(path) for path in ([inputs] if isinstance(inputs, str | Path) else inputs)]
    reports, dicom_out = (Path(path) if path else None for path in (reports, dicom_out))
    out, folder, cores = Path(out), ModelFolder.open(model), usable_cores()
    given = _check_options(sex, age, height_cm, height_reference, language, shard)
    _check_destination(out, [*roots, Path(table) if isinstance(table, str | Path) else None])
    # The first reader starts now, and loads its libraries while the model loads.
    with Readers(min(cores, _MOST_READERS), folder.manifest.preprocessing.working_size) as readers:
        predictor = Predictor(folder, device=device)
        if regions and not predictor.has_regions:
            raise UsageError(
                f"The model {predictor.identity} gives no regional ages. Leave out --regions, or use another --model."
            )
        # Pages and DICOM pictures show the regions whether or not the table does.
        reads_regions = predictor.has_regions and bool(regions or reports or dicom_out)
        if reads_regions:
            folder.read(REGIONAL)  # a damaged file stops the run here, and does not fail each image in turn
        journal, delivery = Journal(out), Delivery(reports, dicom_out, language, height_reference, folder.identity)
        results = [path for each in delivery.folders for path in each.own_files]
        results += [reports / "index.html"] if reports else []
        listing = find_files(roots, leave_out=[out, journal.path, key_path(out), *results])
        if not (files := listing.files):
            raise BoneAgeError(
                f"No DICOM file or image in {', '.join(map(str, roots))} ({listing.strays} other files)."
            )
        for destination in filter(None, (out.parent, reports, dicom_out)):
            check_writable(destination)
        details = None
        if table is not None:
            from boneage.tables.details import read_details

            details = read_details(table, options)
        headers = list(_counted(read_headers(files, readers), "Reading headers", len(files), progress))
        match, names = match_table(details, files, headers), ShownNames(files, headers)
        planned = plan_files(files, headers, match.details, names, shard)
        if given.age or given.height_cm:
            _check_one_examination(planned)
        if names.names_someone(str(reports or "")):
            delivery.shown_reports = Path()
        for each in delivery.folders:
            each.leave_to_other_shards(other.shown_id for other in planned if not other.in_shard)
        with journal:
            examiner = Examiner(
                predictor=predictor,
                readers=readers,
                journal=journal,
                given=given,
                keeps_pixels=bool(delivery.folders),
                regions=reads_regions,
            )
            # One thread more than there are cores: one is usually waiting for its reader.
            done, reused, to_check = _work(planned, examiner, delivery, height_reference, cores + 1, progress)
    close_archives()
    delivered = [(each, done[each.file.name]) for each in planned if each.in_shard]
    rows = [result.row for _, result in delivered]
    masked = {result.row.id: masked_cells(result.row, each.file.id, each.header) for each, result in delivered}
    write_key(out, {shown: hidden for shown, hidden in masked.items() if hidden})
    columns = COLUMNS + (REGION_COLUMNS if regions else [])
    write_rows(out, columns, (cells(row, columns) for row in rows))
    if delivery.failure:
        raise delivery.failure
    index = None
    if reports:
        from boneage.batch.index import write_index

        index = write_index(reports, [row for row in rows if row.status != "ok"], language)
    return BatchSummary(
        path=out,
        rows=rows,
        columns=columns,
        strays=listing.strays,
        reused=reused,
        undelivered=Counter(result.missing for _, result in delivered if result.missing),
        details_to_check=to_check,
        index=index,
        account=match.account,
        table_lines_without_file=match.lines_without_file,
        files_without_table_row=match.details.count(None) if details else 0,
        model=predictor.identity,
        device=predictor.device,
    )


def _check_options(
    sex: str | None,
    age: str | Age | None,
    height_cm: float | None,
    reference: str,
    language: str,
    shard: tuple[int, int],
) -> PatientDetails:
    """Gives what they say about every image's patient."""
    if not 0 <= shard[0] <= shard[1] or shard[1] < 1:
        raise UsageError("--shard I/N needs an N of at least 1, and an I from 0 to N.")
    for name, value, allowed in (("language", language, LANGUAGES), ("height_reference", reference, ("who", "cdc"))):
        if value not in allowed:
            raise UsageError(f"{name} is {' or '.join(map(repr, allowed))}, not {value!r}.")
    check_measurements(height_cm=height_cm)
    age = age if age is None or isinstance(age, Age) else parse_age(age, "age")
    return PatientDetails(sex=None if sex is None else require_sex(sex), age=age, height_cm=height_cm)


def _check_destination(out: Path, inputs: list[Path | None]) -> None:
    check_not_inputs([out], inputs)
    ours = ",".join(COLUMNS[:4]).encode()
    with suppress(OSError), out.open("rb") as existing:
        if (start := existing.read(100).removeprefix(codecs.BOM_UTF8)) and not start.startswith(ours):
            raise UsageError(f"{out} exists and is not a table of predictions. Choose another --out, or remove it.")


def _check_one_examination(planned: Sequence[PlannedFile]) -> None:
    # A DICOMDIR has no SOP Instance UID outside its file meta.
    images = [each for each in planned if each.file.kind == "picture" or each.header.sop_instance_uid]
    if (count := len({each.header.study_key or each.file.name for each in images})) > 1:
        raise UsageError(
            f"--age and --height-cm are for one examination, and the input holds {count}. Give each its own in --table."
        )


def _counted[Item](items: Iterator[Item], step: str, total: int, progress: Progress) -> Iterator[Item]:
    for done, item in enumerate(items, start=1):
        progress(step, done, total)
        yield item


def _work(
    planned: Sequence[PlannedFile],
    examiner: Examiner,
    delivery: Delivery,
    reference: HeightReference,
    threads: int,
    progress: Progress,
) -> tuple[dict[str, Delivered], int, int]:
    """Results are written while the next files are read, so no image is read twice and few are in memory."""
    studies = in_studies(planned)
    examined = map_in_order(examiner.examine, chain.from_iterable(studies), threads)
    contexts = put_in_context((list(islice(examined, len(study))) for study in studies), reference)

    def deliver(context: InContext) -> tuple[InContext, Delivered]:
        return context, delivery.deliver(context)

    done, reused, to_check, total = {}, 0, 0, sum(each.in_shard for each in planned)
    delivered = map_in_order(deliver, contexts, threads) if delivery.folders else (deliver(each) for each in contexts)
    # After Ctrl-C too, the threads must end before the journal and the readers do.
    with closing(examined), closing(delivered):
        for context, result in _counted(delivered, "Predicting", total, progress):
            done[context.examination.planned.file.name] = result
            reused += context.examination.from_journal
            to_check += bool(context.leading and context.leading.interpretation.check_details)
    return done, reused, to_check
