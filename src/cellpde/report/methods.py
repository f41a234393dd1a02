"""What a paper needs to say of how a result was made, and the works to cite."""

import re
from importlib.resources import files

from cellpde.analysis.record import Findings
from cellpde.config import flatten
from cellpde.io.bad_frames import LEFT_OUT
from cellpde.report.text import cited_system, counted, lag, left_out, legend, movement, number, pde, tracked, unpushed

ENGINES = {"operon": "Operon (Burlacu et al., 2020)", "pysr": "PySR (Cranmer, 2023)"}  # by their keys in the BibTeX


def paragraph(result: Findings) -> str:
    parts = [*_data(result), *_learning(result), *_reporting(result)]
    libraries = (
        "The analysis used PyTorch (Paszke et al., 2019), Lightning (Falcon et al., 2019), NumPy (Harris et al., 2020),"
        " SciPy (Virtanen et al., 2020) and SymPy (Meurer et al., 2017)."
    )
    return " ".join(filter(None, [*parts, libraries]))


def bibtex(result: Findings) -> str:
    entries = (files("cellpde.report") / "templates/references.bib").read_text("utf-8").strip().split("\n\n")
    unused = ENGINES.keys() - {result.settings["symbolic"]["engine"]}
    unused |= set() if result.dose_response else {"hafner2016"}
    used = [entry for entry in entries if re.split("[{,]", entry)[1] not in unused]
    return "\n\n".join(used).replace("VERSION", result.provenance["cellpde"]) + "\n"


def _span(values: list[float]) -> str:
    return " to ".join(dict.fromkeys(map(number, (min(values), max(values)))))


def _data(result: Findings) -> list[str]:
    wells, outline = result.replicates, result.settings["data"].get("outline")
    frames, hours = _span([len(well.t) for well in wells]), _span([24 * (well.t[-1] - well.t[0]) for well in wells])
    thinned = sum(any(note.startswith(LEFT_OUT) for note in well.notes) for well in wells)
    given = {None: "found from the data", "rectangle": "the whole field", "circle": "taken to be round"}
    system = cited_system(result)
    equation = f"The equation {pde(system)[0]} for the cell density u was"
    if system.populations:
        letters = f"{legend(system)}, u is the total density, and {movement(result)}"
        equation = f"The equations {'; '.join(pde(system))}, in which {letters}, were"
    return [
        f"{equation} learned from {counted(len(wells), 'well')} "
        f"({frames} frames over {hours} h), each alone, with cellpde {result.provenance['cellpde']} "
        f"(seed {result.settings['seed']}), which builds on Lavery et al. (2026).",
        unpushed(result),
        "Each G was that of its population alone, plus a law of u times the density of each other population."
        * bool(system.populations and not system.is_cell_cycle),
        "Which switches could occur was fixed beforehand, and each rate S was learned as a law of u."
        * bool(system.switches),
        f"The region open to cells was {given.get(outline, 'given as a mask')}." * any(well.outline for well in wells),
        f"Single frames whose count did not fit their neighbours were left out of {counted(thinned, 'well')}."
        * bool(thinned),
        f"{counted(len(result.failed), 'further well')} could not be fitted." * bool(result.failed),
    ]


def _learning(result: Findings) -> list[str]:
    setting, wells = flatten(result.settings), result.replicates
    if not result.by_likelihood:
        how = "Neural networks for u, D and G were trained on the binned densities and the residual of the equation"
    elif result.format == 1:
        how = "D and G were splines fitted to the likelihood of the frames, beside neural networks that were trained"
    else:
        laws = "The laws" if wells[0].populations else "D and G"
        how = f"{laws} were neural networks, trained on the likelihood of the frames under the equation"
    choice = "the best balance of fit and size among these and the standard forms"
    return [
        f"{how}, in {counted(setting['trainer.splits'], 'random split')} with "
        f"{setting['trainer.validation_fraction']:.0%} held out for validation (Adam, learning rate "
        f"{setting['trainer.learning_rate']:g}, at most {setting['trainer.max_epochs']} epochs, stopping after "
        f"{setting['trainer.patience']} without a {setting['trainer.improvement']:.0%} improvement).",
        f"In {counted(sum(well.rate_factor[0] < 1 for well in wells), 'well')} the right-hand side was multiplied by "
        "a lag factor that rises to 1." * bool(lag(result)),
        f"Closed forms came from symbolic regression with {ENGINES[setting['symbolic.engine']]}, in "
        f"{counted(setting['symbolic.searches'], 'run')} for each law; "
        f"{choice if result.by_likelihood else 'the most frequent form'} was chosen.",
        "Where cells were tracked, Fürth's formula was fitted to their mean squared displacement."
        * bool(tracked(result)),
    ]


def _reporting(result: Findings) -> list[str]:
    bands = "90% intervals" if result.by_likelihood else "each well's spread over splits, which is not calibrated"
    rejected = len(left_out(result))
    return [
        f"Laws are given over the central 90% of the binned densities, with {bands}.",
        "The wells of a condition were fitted jointly, with Gaussian variation between sites, wells and repeats."
        * any(len(pooled.replicates) > 1 for pooled in result.pooled),
        f"{counted(rejected, 'well')} failed the checks and {'was' if rejected == 1 else 'were'} left out of the pool."
        * bool(rejected),
        "Populations were compared in the same surroundings, with intervals that hold 90% together in each condition "
        "(Bonferroni)." * bool(result.pooled[0].answers),
        "Coexistence was judged by whether a few well-mixed cells of each could grow at the other's carrying capacity."
        * any(own.question == "outcome" for own in result.pooled[0].answers),
        "Each condition was compared with the control by the ratio of D and the difference of G at matched "
        "density, with intervals that hold 90% together (Bonferroni)." * bool(result.differences),
        "Hill curves were fitted to the doses, and GR50 and GRmax follow Hafner et al. (2016)."
        * bool(result.dose_response),
    ]
