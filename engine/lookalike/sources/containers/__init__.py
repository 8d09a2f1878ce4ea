"""Files that hold images: zip, tar and Parquet. A name inside one is only ever text."""
