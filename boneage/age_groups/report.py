"""The report page."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from boneage.age_groups import figures
from boneage.age_groups.classifiers import TITLES
from boneage.age_groups.comparison import Comparison
from boneage.age_groups.maps import Maps
from boneage.age_groups.sample import Sample
from boneage.reporting.page import Block, Bullets, Grid, Page, Section, SideBySide, Text
from boneage.reporting.plots import plot_style, save_figure

MAP_STEMS = ("maps-before-selection", "maps-after-selection")


@plot_style()
def build_page(
    source: str, sample: Sample, comparison: Comparison, summary: dict[str, Any], maps: Sequence[Maps], folder: Path
) -> Page:
    """The page. Its figures are also saved in `folder`."""
    sections = [
        Section("Result", _result(sample, summary)),
        Section("Classifiers", _classifiers(summary)),
        Section("The best classifier", _best(sample, comparison, summary, folder)),
        Section("Feature selection", _selection(sample, comparison, folder)),
    ]
    if maps:
        captions = ["Before selection.", "After selection."]
        blocks: list[Block] = [
            save_figure(figures.maps(sample, points), folder / stem, caption)
            for points, stem, caption in zip(maps, MAP_STEMS, captions, strict=True)
        ]
        note = (
            "Gaps are filled from the same person's other features, never from a neighbour in age. The selection saw "
            "these people's ages, so the second picture is an illustration and no evidence."
        )
        if len(maps[0].rows) < summary["n"]:
            note += f" A random {len(maps[0].rows):,} cases are shown."
        if maps[1].features != comparison.count:
            note += f" Selection kept every feature, so the second picture shows the best {maps[1].features}."
        sections.append(Section("t-SNE and UMAP", [*blocks, Text(note, "note")]))
    gaps = np.isnan(sample.values).mean()
    subtitle = f"{source}: {summary['n']:,} cases, {len(sample.features)} features, {gaps:.0%} of values missing"
    return Page(title="Age groups from measured features", subtitle=subtitle, sections=sections)


def finding(summary: dict[str, Any]) -> str:
    best = summary["best"]
    features = f"{best['features']} feature{'s' if best['features'] > 1 else ''}"
    return (
        f"{TITLES[best['name']]} did best, with {features}. On held-out cases: macro-F1 "
        f"{best['macro_f1']:.3f} (SD {best['macro_f1_sd']:.3f} over five folds; majority class "
        f"{summary['baseline']['macro_f1']:.3f}), accuracy {best['accuracy']:.1%}, and "
        f"{best['accuracy_within_one_group']:.1%} within one group. The 90% sets held the true group for "
        f"{summary['sets']['coverage']:.1%}."
    )


def cautions(summary: dict[str, Any]) -> list[str]:
    best, groups, found = summary["best"], summary["groups"], []
    # No guess that ignores the features has a macro-F1 above one over the number of groups.
    if best["macro_f1"] - best["macro_f1_sd"] <= 1 / len(groups):
        found.append(f"This is no clearer than guessing, which reaches {1 / len(groups):.3f}. Do not use this model.")
    if few := [name for name, group in groups.items() if group["n"] < 20]:
        found.append(f"The figures are rough for groups with fewer than 20 cases: {', '.join(few)}.")
    if low := [f"{name} ({group['coverage']:.0%})" for name, group in groups.items() if group["coverage"] < 0.85]:
        found.append(
            f"The 90% holds over all cases, and coverage is lower for those aged {', '.join(low)}. "
            "boneage classify --each-group gives wider sets that hold it in every group."
        )
    return found


def _result(sample: Sample, summary: dict[str, Any]) -> list[Block]:
    scope = (
        f"These figures hold for new cases like the sample's: aged {sample.ages_years.min():.3g} to "
        f"{sample.ages_years.max():.3g} years, in the same proportions, and measured in the same way. "
        "Someone of another age is still put in one of these groups."
    )
    blocks: list[Block] = [Text(finding(summary), "finding"), *(Text(text, "caution") for text in cautions(summary))]
    return [*blocks, Text(scope), *([Bullets(sample.notes)] if sample.notes else [])]


def _classifiers(summary: dict[str, Any]) -> list[Block]:
    def row(title: str, scores: dict[str, Any]) -> list[object]:
        folds = scores["macro_f1_folds"]
        spread = [f"{scores['macro_f1_sd']:.3f}", f"{min(folds):.3f} to {max(folds):.3f}"]
        return [title, f"{scores['macro_f1']:.3f}", *spread, scores.get("features", "")]

    ranked = sorted(summary["classifiers"].items(), key=lambda item: -item[1]["macro_f1"])
    rows = [row(TITLES[name], scores) for name, scores in ranked]
    rows += [row("Majority class", summary["baseline"]), row("The best, chosen without the fold", summary["best"])]
    chosen = Counter(TITLES[choice["name"]] for choice in summary["best"]["chosen_in_folds"])
    note = (
        "Filling of gaps, scaling, ranking, the number of features and calibration were all fitted without the scored "
        "fold. The top row may owe its place to luck, so quote the last: there the classifier too was chosen without "
        f"the fold ({', '.join(f'{title} in {times}' for title, times in chosen.most_common())})."
    )
    return [Grid("Five-fold macro-F1", ["Classifier", "Mean", "SD", "Range", "Features"], rows, note)]


def _best(sample: Sample, comparison: Comparison, summary: dict[str, Any], folder: Path) -> list[Block]:
    groups, likeliest = summary["groups"], summary["best"]["most_probable"]
    confusion = figures.confusion(sample.group_names, np.array(summary["best"]["confusion_matrix"]))
    curves = figures.roc(sample, comparison.probabilities, [group["auc"] for group in groups.values()])
    formats = {"n": ",", "precision": ".3f", "recall": ".3f", "f1": ".3f", "auc": ".3f"}
    formats |= {"coverage": ".1%", "mean_set_size": ".2f"}
    return [
        Grid(
            "Each group, on held-out cases",
            ["Age (years)", "Cases", "Precision", "Recall", "F1", "AUC", "Coverage of 90% sets", "Groups in a set"],
            [[name, *(format(group[key], form) for key, form in formats.items())] for name, group in groups.items()],
            "Each fold is classified by the classifier chosen without it. A close call goes to the smaller group; "
            f"always taking the most probable one gives macro-F1 {likeliest['macro_f1']:.3f} and accuracy "
            f"{likeliest['accuracy']:.1%}.",
        ),
        SideBySide(
            [
                save_figure(confusion, folder / "confusion-matrix", "Cases, shaded by their share of the true group."),
                save_figure(curves, folder / "roc-curves", "ROC curves: each group against all others."),
            ]
        ),
    ]


def _selection(sample: Sample, comparison: Comparison, folder: Path) -> list[Block]:
    ranking = (
        f"The first {len(comparison.importance)} features, in the order of recursive elimination; those selected "
        f"({comparison.count} in all) are blue. Features that tell the same, such as left and right, share importance."
    )
    curve = "Mean macro-F1 over five folds, with the features ranked anew without each fold."
    return [
        save_figure(figures.ranking(sample, comparison), folder / "feature-ranking", ranking),
        save_figure(figures.f1_by_count(comparison), folder / "f1-by-features", curve),
    ]
