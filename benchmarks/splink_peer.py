"""Splink 5 on tables of people, with rules written for them. It needs splink and pandas alone.

python splink_peer.py NAME ANSWER.tsv TABLE.csv [TABLE.csv]
"""

import sys
from dataclasses import dataclass
from itertools import product

import pandas as pd
import splink
import splink.comparison_library as library

CLUSTERED_FROM = 0.95  # the least probability of a pair that joins two clusters


@dataclass(frozen=True)
class Rules:
    given: str
    born: str
    codes: tuple[str, ...]
    plain: tuple[str, ...]
    blocks: list[tuple[str, ...]]


def rules_for(name: str) -> Rules:
    if name.startswith("febrl"):
        keys = ("given_name", "surname", "date_of_birth", "soc_sec_id", "postcode")
        codes, plain = ("soc_sec_id", "postcode", "address_1"), ("street_number", "state")
        return Rules("given_name", "date_of_birth", codes, plain, [(key,) for key in keys])
    blocks = [*product(("first_name", "surname"), ("dob", "left(postcode_fake, 3)"))]
    blocks += [("dob", "birth_place"), ("dob", "left(postcode_fake, 3)")]
    blocks += [("left(first_name, 3)", "left(surname, 4)")]
    return Rules("first_name", "dob", ("postcode_fake",), ("birth_place", "occupation"), blocks)


def main() -> None:
    name, answer, *files = sys.argv[1:]
    rules, database = rules_for(name), splink.DuckDBAPI()
    comparisons = [library.NameComparison(column) for column in (rules.given, "surname")]
    for column in (rules.born, *rules.codes):
        comparisons.append(library.DamerauLevenshteinAtThresholds(column, [1, 2]))
    for column in rules.plain:
        comparisons.append(library.ExactMatch(column).configure(term_frequency_adjustments=True))
    linker = splink.Linker(
        [
            database.register(pd.read_csv(file, dtype=str), dataset_display_name=f"t{number}")
            for number, file in enumerate(files)
        ],
        splink.SettingsCreator(
            link_type="dedupe_only" if len(files) == 1 else "link_only",
            unique_id_column_name="id",
            comparisons=comparisons,
            blocking_rules_to_generate_predictions=[splink.block_on(*b) for b in rules.blocks],
        ),
    )
    names, training = (rules.given, "surname"), linker.training
    sure = [splink.block_on(*names, rules.born), splink.block_on(rules.born, rules.codes[0])]
    training.estimate_probability_two_random_records_match(sure, recall=0.7)
    training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
    for columns in (names, (rules.born,)):
        training.estimate_parameters_using_expectation_maximisation(splink.block_on(*columns))
    found, columns = linker.inference.predict(threshold_match_probability=0.5), ["id_l", "id_r"]
    if len(files) == 1:
        found = linker.clustering.cluster_pairwise_predictions_at_threshold(found, CLUSTERED_FROM)
        columns = ["cluster_id", "id"]
    found.as_pandas_dataframe()[columns].to_csv(answer, sep="\t", index=False)


if __name__ == "__main__":
    main()
