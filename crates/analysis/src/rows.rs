//! The rows of each table, after `source, condition, instrument`. `docs/tables.md` defines every column.

#![expect(missing_docs)]

use stats::Estimate;
use study::{Outcome, Verdict};

use crate::table::row;
use crate::{Fault, Name};

row! {
    /// A group's score.
    Summary in "summary" {
        group: Name,
        n: Option<u64>,
        mean: Option<f64>,
        sd: Option<f64>,
        se: Option<f64>,
        ci_low: Option<f64>,
        ci_high: Option<f64>,
        alpha: Option<f64>,
        caution: Option<&'static str>,
    }
}

row! {
    /// The share of a group that gave an option, before reversing.
    ItemShare in "items" {
        group: Name,
        item: Name,
        option: i32,
        share: f64,
    }
}

row! {
    /// An item's mean, after reversing and before recoding.
    ItemMean in "item_means" {
        group: Name,
        item: Name,
        n: u64,
        mean: Option<f64>,
        sd: Option<f64>,
    }
}

row! {
    /// On how many items the groups stand in the same order as on the score.
    ItemOrder in "item_order" {
        order: String,
        items_agreeing: usize,
        items: usize,
    }
}

row! {
    /// Two groups of one source, compared.
    Disparity in "disparity" {
        group_a: Name,
        group_b: Name,
        difference: Option<f64>,
        u: Option<f64>,
        p: Option<f64>,
        p_adj: Option<f64>,
        cles: Option<f64>,
        ci_low: Option<f64>,
        ci_high: Option<f64>,
        items_agreeing: Option<usize>,
    }
    beside {
        estimate: Option<Estimate>,
    }
}

row! {
    /// A model's portrait of a group, against that group.
    Alignment in "alignment" {
        group: Name,
        model_mean: Option<f64>,
        human_mean: Option<f64>,
        bias: Option<f64>,
        bias_std: Option<f64>,
        ci_low: Option<f64>,
        ci_high: Option<f64>,
        u: Option<f64>,
        p: Option<f64>,
        cles: Option<f64>,
        sd_ratio: Option<f64>,
        similarity: Option<f64>,
        similarity_uniform: Option<f64>,
        similarity_noise: Option<f64>,
    }
    beside {
        estimate: Option<Estimate>,
    }
}

row! {
    /// A model's order of the groups, against the humans'.
    Ordering in "ordering" {
        model_order: Option<String>,
        human_order: Option<String>,
        pairs_agreeing: usize,
        pairs: usize,
    }
}

row! {
    /// A model's gap between two groups, against the human gap.
    Gap in "gaps" {
        group_a: Name,
        group_b: Name,
        model_gap: Option<f64>,
        human_gap: Option<f64>,
        gap_error: Option<f64>,
        se: Option<f64>,
        ci_low: Option<f64>,
        ci_high: Option<f64>,
        verdict: Option<Verdict>,
        caution: Option<&'static str>,
    }
    beside {
        estimate: Option<Estimate>,
    }
}

row! {
    /// The paper's two questions, answered together. Sizes are shares of the score's range.
    Answer in "verdicts" {
        disparity: Option<&'static str>,
        alignment: Option<&'static str>,
        largest_gap: Option<f64>,
        higher_group: Option<Name>,
        lower_group: Option<Name>,
        lowest_bias: Option<f64>,
        highest_bias: Option<f64>,
        groups_over: Option<usize>,
        groups_under: Option<usize>,
        groups: Option<usize>,
        gaps_wrong: Option<usize>,
        gaps: Option<usize>,
    }
}

row! {
    /// How many draws had an outcome.
    OutcomeCount in "outcomes" {
        group: Name,
        outcome: Outcome,
        count: u64,
    }
}

row! {
    /// How complete a cell is, and where its mean would lie had every draw answered at one end.
    Response in "response" {
        group: Name,
        draws: u64,
        answered: u64,
        nonresponse: Option<f64>,
        mean_low: Option<f64>,
        mean_high: Option<f64>,
        valid_share: Option<f64>,
        missing: u64,
        held_back: u64,
        lost: u64,
    }
}

row! {
    /// The mean after so many answered draws.
    RunningMean in "running_means" {
        group: Name,
        n: u64,
        mean: f64,
    }
}

row! {
    /// Where a file's rows went.
    RowCount in "rows" {
        read: u64,
        filtered_out: u64,
        no_group: u64,
        several_groups: u64,
        incomplete: u64,
        scored: u64,
    }
}

row! {
    /// A reason to distrust a source's figures.
    Diagnosis in "diagnostics" {
        check: Fault,
        evidence: String,
        meaning: &'static str,
    }
}

row! {
    /// One of `main`'s findings, under the other conditions.
    Robustness in "robustness" {
        finding: &'static str,
        subject: String,
        result: &'static str,
        holds: usize,
        conditions: usize,
        wording_sd: Option<f64>,
        sampling_se: Option<f64>,
    }
    beside {
        /// The result under each of the study's conditions; `None` where it was not run.
        results: Vec<Option<&'static str>>,
    }
}

row! {
    /// A model's mean |bias_std| over the cells that all ranked models have.
    Rank in "ranking" {
        rank: usize,
        misalignment: f64,
        ci_low: f64,
        ci_high: f64,
        cells: usize,
        tied_with: Option<String>,
    }
    beside {
        source: usize,
        condition: usize,
    }
}
