"""An S3 server on loopback, behind a gate that counts requests and can delay or refuse them."""

import asyncio
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import boto3
from botocore.config import Config

_REQUEST = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) (\S+) HTTP/1.1\r\n")
_BUSY = b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
SECRET = "a-dummy-secret-for-loopback"


class Gate:
    def __init__(self, port):
        self.delay = 0.0  # seconds, for each request
        self.refuses = lambda method, path: False
        self.requests = []
        self._behind = port
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    @property
    def reads(self):
        """The paths of the objects that were fetched."""
        return [path for method, path in self.requests if method == "GET" and "list-type" not in path]

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)

    async def _serve(self, client_reader, client):
        server_reader, server = await asyncio.open_connection("127.0.0.1", self._behind)
        answers = asyncio.ensure_future(self._relay(server_reader, client))
        with closing(server), closing(client), suppress(OSError):
            while chunk := await client_reader.read(1 << 20):
                if match := _REQUEST.match(chunk):
                    self.requests.append(request := (match[1].decode(), match[2].decode()))
                    await asyncio.sleep(self.delay)
                    if self.refuses(*request):
                        client.write(_BUSY)
                        break
                server.write(chunk)
        answers.cancel()

    async def _relay(self, reader, writer):
        with closing(writer), suppress(OSError):
            while chunk := await reader.read(1 << 20):
                writer.write(chunk)
                await writer.drain()


class ObjectStore:
    def __init__(self, port):
        self.gate = Gate(port)
        self.client = boto3.client(
            "s3",
            endpoint_url=f"http://127.0.0.1:{port}",
            aws_access_key_id="dummy",
            aws_secret_access_key=SECRET,
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 5}, request_checksum_calculation="when_required"),
        )
        # With these, a client finds nothing to ask of any other host.
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.gate.port}",
            "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{self.gate.port}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def put(self, url, content):
        bucket, _, key = url.removeprefix("s3://").partition("/")
        self.client.put_object(Bucket=bucket, Key=key, Body=content)
        return url

    def delete(self, url):
        bucket, _, key = url.removeprefix("s3://").partition("/")
        self.client.delete_object(Bucket=bucket, Key=key)


@contextmanager
def object_store(folder, bucket):
    """SeaweedFS if `weed` is on the PATH, and otherwise moto."""
    port, *others = _free_ports(8)
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    if weed := shutil.which("weed"):
        names = ["s3.port.grpc"]
        names += [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        (folder / "s3.json").write_text(
            '{"identities": [{"name": "dummy", "actions": ["Admin", "Read", "List", "Write"], '
            f'"credentials": [{{"accessKey": "dummy", "secretKey": "{SECRET}"}}]}}]}}'
        )
        command = [weed, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}", "-s3"]
        command += [f"-s3.port={port}", f"-s3.config={folder / 's3.json'}", "-s3.port.iceberg=0"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=64"]
        command += [f"-{name}={number}" for name, number in zip(names, others, strict=True)]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            with closing((store := ObjectStore(port)).gate):
                _wait_for(store, bucket, server)
                yield store
        finally:
            server.kill()


def _wait_for(store, bucket, server):
    deadline = time.monotonic() + 120
    while True:
        try:
            if not store.client.list_buckets().get("Buckets"):
                store.client.create_bucket(Bucket=bucket)
            store.delete(store.put(f"s3://{bucket}/probe", bytes(10_000)))
            return
        except Exception:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def _free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
