# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

import json
import time
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..module_utils._model.episodes import MINUTE
from ..module_utils._model.host_ranges import abridged
from ..module_utils._model.language import speaker
from ..module_utils._model.options import FOR_THE_TRIAGE, JOB, Option
from ..module_utils._model.text import Text, text_from_wire
from ..module_utils._triage import printing, verdict
from ..module_utils._triage.clues import Clue
from ..module_utils._triage.verdict import Triage
from ..plugin_utils._ansible import gathering, remembering
from ..plugin_utils._ansible.checking import CheckingAction, Insisting
from ..plugin_utils._ansible.variables import table
from ..plugin_utils._fleet import triage as on_the_hosts
from ..plugin_utils._fleet.triage import Seen

READ, RANKED, LINES = (f"__npu_health_triage_{name}" for name in ("read", "ranked", "lines"))
CHECKS = ("smi.*", "chip.*", "pci.*", "kernel.log", "net.link", "net.address", "net.optics", "net.flaps")
MOST_NOTES = 10


class ActionModule(CheckingAction):
    takes = {
        **FOR_THE_TRIAGE,
        **table("language"),
        **remembering.OPTIONS,
        "step": Option("str", choices=("begin", "read", "rank", "fetch", "tell")),
    }
    found: dict[str, Any] = {}

    def act(self) -> dict[str, Any]:
        returned: dict[str, Any] = getattr(self, f"_{self.options['step']}")()
        return returned

    def ask_the_host(self, arguments: dict[str, Any], record: bool) -> dict[str, Any]:
        limits = {"hours": self.options["logs_hours"], "limit_mib": self.options["logs_max_mb"]}
        returned = self.run_module("job_logs", {"settings": arguments, "paths": self.options["logs"], **limits})
        if "logs" in returned:
            # By whole minutes, since the answer took a while to come.
            ahead = round((returned["now"] - time.time()) / MINUTE) * MINUTE
            self.found = {**returned["logs"], **returned.get("happenings", {}), "ahead": ahead}
        return returned

    def _begin(self) -> dict[str, Any]:
        self.options.refuse_misspelt()
        self.options.given()
        remembering.folder_of(self.options)
        return {}

    def _read(self) -> dict[str, Any]:
        result = self.check_with(Insisting(), profile=JOB, select=list(CHECKS), replay="", via="module", record=False)
        address = str(self._templar.template(self.variables.get("ansible_host", self.host)))
        facts = {"ansible_facts": self.discovered} if self.discovered else {}
        return {"found": self.found, "result": result.to_json(), "address": address, **facts}

    def _gathered(self) -> dict[str, Any]:
        read = gathering.registered(self.variables, READ, self.variables["ansible_play_hosts_all"])
        return {host: gathering.untagged(dict(one)) for host, one in read.items() if "result" in one}

    def _judged(self, read: dict[str, Any]) -> Triage:
        def by_our_clock(clue: Clue, ahead: float) -> Clue:
            started = {"started": clue.fields["started"] - ahead} if clue.fields.get("started") else {}
            return clue._replace(at=clue.at and clue.at - ahead, fields={**clue.fields, **started})

        found = {host: one["found"] for host, one in read.items() if one["found"]}
        return verdict.judge(
            {host: [by_our_clock(Clue(*clue), one["ahead"]) for clue in one["clues"]] for host, one in found.items()}
        )

    def _rank(self) -> dict[str, Any]:
        wanted: dict[str | None, list[Any]] = {}
        for host, clue in self._judged(self._gathered()).evidence:
            wanted.setdefault(host, []).append([clue.file, clue.offset])
        return {"wanted": wanted}

    def _fetch(self) -> dict[str, Any]:
        wanted = gathering.untagged(self.variables[RANKED]["wanted"][self.host])
        with suppress(AnsibleError):
            texts = self.run_module("job_logs", {"lines": wanted}).get("texts", [])
            return {"lines": [[*place, text] for place, text in zip(wanted, texts, strict=False)]}
        return {"lines": []}

    def _tell(self) -> dict[str, Any]:
        read = self._gathered()
        triage = self._with_its_lines(self._judged(read))
        with remembering.opened(self) as memory:
            hosts = {host: _seen(one)._replace(past=memory.history.counted(host)) for host, one in read.items()}
            triage = on_the_hosts.held_against(triage, hosts)
            guilty = on_the_hosts.for_the_history(triage, hosts)
            memory.add({}, episodes=guilty)
        notes = [*triage.notes, *_on_the_logs(read), *memory.troubles]
        if guilty and memory.folder and not memory.is_dry and not memory.unwritten:
            notes.append(Text("The suspect has been added to the history."))
        triage = triage._replace(notes=notes)
        say = speaker(self.options["language"])
        Display().display(printing.text(triage, say))
        path = self.write([("triage.json", json.dumps(triage.to_json(), indent=1) + "\n")]) / "triage.json"
        Display().display(say(Text("As JSON: {path}", path=path)))
        return {**triage.to_json(), "has_logs": any(one["found"].get("files") for one in read.values())}

    def _with_its_lines(self, triage: Triage) -> Triage:
        fetched = gathering.registered(self.variables, LINES, self.variables["ansible_play_hosts_all"])
        texts = {
            (host, file, offset): str(text)
            for host, one in fetched.items()
            for file, offset, text in one.get("lines", ())
        }
        evidence = [
            one._replace(clue=one.clue._replace(text=texts.get((str(one.host), one.clue.file, one.clue.offset), "")))
            for one in triage.evidence
        ]
        return triage._replace(evidence=evidence)


def _seen(read: dict[str, Any]) -> Seen:
    found = read["found"]
    drops = [(port, at - found["ahead"]) for port, at in found.get("drops", ())]
    kernel = [(chip, at - found["ahead"], line) for chip, at, line in found.get("kernel", ())]
    return Seen(gathering.result_from(read["result"]), drops, kernel, address=read["address"])


def _on_the_logs(read: dict[str, Any]) -> list[Text]:
    found = {host: one["found"] for host, one in read.items()}
    notes = []
    if unread := [host for host, one in found.items() if not one]:
        notes.append(Text("The logs of {hosts} could not be read.", hosts=abridged(unread)))
    if empty := [host for host, one in found.items() if one and not one["files"]]:
        message = Text(
            "There are no recent logs on {hosts}, in {places}. See npu_health_logs and npu_health_logs_hours.",
            hosts=abridged(empty),
            places=found[empty[0]]["places"],
        )
        notes.append(message)
    for host, one in found.items():
        if one.get("ahead"):
            message = Text(
                "The clock of {host} differs from the controller's by {minutes:+.0f} minutes. Its times were "
                "corrected.",
                host=host,
                minutes=one["ahead"] / MINUTE,
            )
            notes.append(message)
        notes += [Text("{name}: {meaning}", name=host, meaning=text_from_wire(note)) for note in one.get("notes", ())]
    return notes[:MOST_NOTES]
