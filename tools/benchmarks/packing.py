"""Files packed into each kind of container."""

import io
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq


def pack(path, files, *, compression=zipfile.ZIP_DEFLATED, rows_per_group=None):
    """The suffix chooses the format. `files` maps names to bytes. Returns the path as a key."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", compression) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    elif path.suffix == ".parquet":
        images = [{"bytes": content, "path": name} for name, content in files.items()]
        pq.write_table(pa.table({"image": images, "name": list(files)}), path, row_group_size=rows_per_group)
    else:
        with tarfile.open(path, f"w:{path.suffix[1:].replace('tar', '')}") as archive:
            for name, content in files.items():
                info = tarfile.TarInfo(name)
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    return str(path)
