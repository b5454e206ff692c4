"""cBioPortal keeps a study's clinical data in two tables: one of samples and one of patients."""

import re

from quiredist.errors import InputError
from quiredist.io.names import listing, repeats
from quiredist.io.text import locate

Columns = list[tuple[str, list[str]]]  # heading, cells

_CLINICAL_TABLE = re.compile(r"(.*data_clinical_)(?:sample|patient)(s?\.txt(?:\.gz)?)")


def clinical_tables(address: str) -> list[str]:
    """The sample table and the patient table, if `address` is one and the other is beside it."""
    if not (match := _CLINICAL_TABLE.fullmatch(address)):
        return []
    both = [match[1] + kind + match[2] for kind in ("sample", "patient")]
    return both if all(files.exists(path) for files, path in map(locate, both)) else []


def join_patients(samples: Columns, patients: Columns, source: str) -> Columns:
    """Each sample's columns, then those of its patient."""
    of_samples, of_patients = dict(samples), dict(patients)
    if "PATIENT_ID" not in of_samples or "PATIENT_ID" not in of_patients:
        raise InputError(f"{source}: both tables need a column PATIENT_ID to be joined.")
    if repeated := repeats(of_patients["PATIENT_ID"]):
        raise InputError(f"{source}: patients are repeated: {listing(repeated)}. Keep one row.")
    row_of = {patient: row for row, patient in enumerate(of_patients["PATIENT_ID"])}
    rows = [row_of.get(patient) for patient in of_samples["PATIENT_ID"]]
    return samples + [
        (
            f"PATIENT_{heading}" if heading in of_samples else heading,
            ["" if row is None else cells[row] for row in rows],
        )
        for heading, cells in patients
        if heading != "PATIENT_ID"
    ]
