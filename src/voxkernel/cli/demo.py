"""voxkernel demo"""

from textwrap import indent

from voxkernel.cli.common import JsonOption, ModelOption, show
from voxkernel.cli.speakers import amount_of_speech


def demo(model: ModelOption = None, as_json: JsonOption = False) -> None:
    """Enrol and verify the bundled example voices.

    They are synthetic. The store is thrown away afterwards, and yours is not touched.
    """
    from voxkernel.service.demo import demo

    run = demo(model)
    steps = [(f"enroll {who.name} {who.name}-[123].opus", amount_of_speech(who)) for who in run.enrolled]
    steps += [(f"verify {decision.name} {file}", str(decision)) for file, decision in run.verified]
    steps += [(f"identify {file}", str(found)) for file, found in run.identified]
    lines = [f"Three synthetic voices, from {run.examples}\nThe voice cori is never enrolled."]
    lines += [f"$ voxkernel {command}\n{indent(answer, '  ')}" for command, answer in steps]
    lines += ["Now try your own recordings: voxkernel compare A.wav B.wav"]
    show(run, "\n\n".join(lines), as_json=as_json)
