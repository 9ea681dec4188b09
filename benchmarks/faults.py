"""The whole fault campaign. As root."""

import argparse
import random
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from campaign import on_the_controller
from campaign.ailments import PLACES, possible_in
from campaign.cases import DEADLINE, Patient, breach, is_blind_spot, is_healthy

SHARE_OF_SINGLES = 0.15


def in_one_place(place, wanted, options):
    """An ailment takes part if this kind of host can have it, and a clean run there sees it."""
    with ExitStack() as stack:
        patients = [stack.enter_context(Patient(ailment, place)) for ailment in possible_in(place)]
        healthy = {one.profile: one.clean["answers"] for one in patients if is_healthy(one.ailment)}
        if any(one.clean["verdict"] != "ready" for one in patients if is_healthy(one.ailment)):
            raise SystemExit(f"A healthy host is not ready: {place}, {patients[0].clean['errors']}")
        patients = [one for one in patients if is_healthy(one.ailment) or one.clean["verdict"] != "ready"]
        each = -(-wanted // len(patients))

        def treat(patient):
            singles, pairs = patient.cases(healthy[patient.profile], each, options.seed)
            singles = random.Random(options.seed).sample(singles, min(len(singles), round(each * SHARE_OF_SINGLES)))
            done = []
            for faults in [*singles, *pairs][:each]:
                done.append((patient.ailment, faults, patient.run(faults), place))
                if broken := breach(*done[-1]):
                    print(f"{place}, {patient.ailment}, {faults}: {broken}", flush=True)
            return done

        with ThreadPoolExecutor(len(patients)) as pool:
            cases = [case for done in pool.map(treat, patients) for case in done]
    print(f"{place}: {len(cases)} cases on {len(patients)} hosts", flush=True)
    return cases


def on_hosts(places, options):
    """Returns the number of breaches."""
    cases = [case for place in places for case in in_one_place(place, options.cases // len(places), options)]
    singles = sum(len(faults) == 1 for _ailment, faults, *_ in cases)
    ailing = [case for case in cases if not is_healthy(case[0])]
    ready = [(ailment, faults) for ailment, faults, outcome, _place in ailing if outcome.get("verdict") == "ready"]
    print(f"{len(cases)} cases: {singles} single faults and {len(cases) - singles} pairs")
    print(f"{sum(outcome.get('reached') == len(faults) for _, faults, outcome, _ in cases)} reached all their faults")
    print(f"{len(ailing)} on ailing hosts; ready in a blind spot:")
    print(f"  {dict(Counter(ailment for ailment, faults in ready if is_blind_spot(ailment, faults)))}")
    print(f"the longest took {max(case[2].get('seconds', 0) for case in cases):.1f} s, of {DEADLINE} allowed")
    return sum(bool(breach(*case)) for case in cases)


def without_hosts(place, options):
    """A tenth as many cases. Returns the number of breaches."""
    seeds = [f"{options.seed} {number}" for number in range(options.cases // 10)]
    with tempfile.TemporaryDirectory() as scratch:
        if place == "fabric":
            outcomes = Counter(map(on_the_controller.over_the_fabric, seeds))
        else:
            whole = on_the_controller.with_an_offender(Path(scratch, "whole"))
            outcomes = Counter(on_the_controller.over_the_history(seed, whole, Path(scratch)) for seed in seeds)
    print(
        f"{place}: {len(seeds)} cases",
        *(f"{number} times {what}" for what, number in outcomes.items() if what),
        sep="; ",
    )
    return len(seeds) - outcomes[None] - outcomes[on_the_controller.BLIND]


def main():
    known = [*PLACES, "fabric", "history"]
    parser = argparse.ArgumentParser(prog="scripts/benchmark faults", description=__doc__)
    parser.add_argument("places", nargs="*", metavar="PLACE", help=f"{', '.join(known)}; by default all")
    parser.add_argument("--cases", type=int, default=10000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    places = options.places or known
    if unknown := set(places).difference(known):
        parser.error(f"there is no place {', '.join(unknown)}")
    with_hosts = [place for place in places if place in PLACES]
    breaches = on_hosts(with_hosts, options) if with_hosts else 0
    breaches += sum(without_hosts(place, options) for place in places if place not in PLACES)
    raise SystemExit(f"{breaches} breaches" if breaches else print("no breach"))


if __name__ == "__main__":
    main()
