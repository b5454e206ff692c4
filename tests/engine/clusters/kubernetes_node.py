"""A stand-in for a Kubernetes node, which runs each pod's command as a local process.

It has room for one worker and no GPU, lacks the image "missing", and serves names through a hosts
file. Run it inside the private network: `python kubernetes_node.py FOLDER`.
"""

import base64
import http.client
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import kr8s
from kr8s.objects import ConfigMap, Secret

FOLDER = Path(sys.argv[1])
processes = {}


def publish_services(fixed_hosts):
    lines = [
        f"{each.spec.clusterIP} {each.name} {each.name}.{each.namespace}\n"
        for each in kr8s.get("services", namespace=kr8s.ALL)
    ]
    if (hosts := fixed_hosts + "".join(lines)) != (FOLDER / "hosts").read_text():
        (FOLDER / "hosts").write_text(hosts)


def volume_folder(pod, volume):
    if "persistentVolumeClaim" in volume:
        return FOLDER / volume["persistentVolumeClaim"]["claimName"]
    secret = Secret.get(volume["secret"]["secretName"], namespace=pod.namespace, timeout=0.1)
    folder = FOLDER / f"{pod.name}-{volume['name']}"
    folder.mkdir(exist_ok=True)
    for name, content in secret.raw["data"].items():
        (folder / name).write_bytes(base64.b64decode(content))
    return folder


def start(pod):
    spec = pod.raw.to_dict()["spec"]
    [container] = spec["containers"]
    volumes = {volume["name"]: volume_folder(pod, volume) for volume in spec["volumes"]}
    env = {}
    for source in container.get("envFrom", []):
        env |= ConfigMap.get(source["configMapRef"]["name"], namespace=pod.namespace).raw["data"]
    env |= {item["name"]: item["value"] for item in container.get("env", [])}

    def localised(text):
        text = re.sub(r"\$\((\w+)\)", lambda match: env[match[1]], text)
        for mount in container["volumeMounts"]:
            text = re.sub(rf"(^|=){mount['mountPath']}/", rf"\1{volumes[mount['name']]}/", text)
        return text

    with open(FOLDER / f"{pod.name}.log", "a") as log:
        processes[pod.name] = subprocess.Popen(
            [localised(argument) for argument in container["args"]],
            env=os.environ | {name: localised(value) for name, value in env.items()},
            stdout=log,
            stderr=log,
            cwd=FOLDER,
            start_new_session=True,
        )
    (FOLDER / f"{pod.name}.pid").write_text(str(processes[pod.name].pid))


def stop(name):
    process = processes.pop(name)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def answers_probe(container):
    if "readinessProbe" not in container:
        return True
    probe = container.readinessProbe.httpGet
    [port] = [each.containerPort for each in container.ports if each.name == probe.port]
    with suppress(OSError):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
        connection.request("GET", probe.path)
        return connection.getresponse().status == 200
    return False


def advance(pod):
    """Take the pod one step further, and return its status if that is news."""
    [container] = pod.spec.containers
    if pod.name not in processes:
        full = container.name == "worker" and any("-worker-" in name for name in processes)
        if full or "nvidia.com/gpu" in container.resources.limits:
            why = {"reason": "Unschedulable", "message": "0/1 nodes are available"}
            return {"conditions": [{"type": "PodScheduled", "status": "False", **why}]}
        if container.image == "missing":
            state = {"waiting": {"reason": "ImagePullBackOff", "message": 'no image "missing"'}}
            return {"containerStatuses": [{"name": container.name, "state": state}]}
        with suppress(kr8s.NotFoundError):  # its Secret may come later
            start(pod)
        return None
    exit_code = processes[pod.name].poll()
    if exit_code == 0 and pod.spec.restartPolicy != "Always":
        return {"phase": "Succeeded"}
    if exit_code is not None:
        stop(pod.name)
    elif pod.status.phase == "Pending" and answers_probe(container):
        conditions = [{"type": kind, "status": "True"} for kind in ("Ready", "ContainersReady")]
        return {"phase": "Running", "conditions": conditions}
    return None


def main():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    fixed_hosts = (FOLDER / "hosts").read_text()
    try:
        while True:
            pods = list(kr8s.get("pods", namespace=kr8s.ALL))
            publish_services(fixed_hosts)
            for name in processes.keys() - {pod.name for pod in pods}:
                stop(name)
            for pod in pods:
                if pod.status.phase != "Succeeded" and (status := advance(pod)):
                    with suppress(kr8s.NotFoundError):
                        pod.patch({"status": status}, subresource="status")
            time.sleep(0.3)
    finally:
        for name in list(processes):
            stop(name)


if __name__ == "__main__":
    main()
