//! A random forest, with which an attacker learns from labelled observations. Only labs use it.
//!
//! [Train](Forest::train) on some rows, and score the [predictions](Forest::predict) of others.

use anyhow::ensure;
use smartcore::ensemble::random_forest_classifier::{
    RandomForestClassifier, RandomForestClassifierParameters,
};
use smartcore::linalg::basic::matrix::DenseMatrix;

const TREES: u64 = 100;

/// smartcore's forest does not give its votes, so each of ours holds a single tree.
type Tree = RandomForestClassifier<f64, u32, DenseMatrix<f64>, Vec<u32>>;

/// A trained forest. Classes are numbered from 0.
pub struct Forest {
    trees: Vec<Tree>,
    classes: usize,
    width: usize,
    /// The features that vary. A tree stops growing where it draws only constant ones.
    columns: Vec<usize>,
}

impl Forest {
    /// Learns that `rows[i]` is of the class `labels[i]`. The same seed gives the same forest.
    pub fn train(rows: &[Vec<f64>], labels: &[usize], seed: u64) -> anyhow::Result<Self> {
        ensure!(rows.len() == labels.len(), "each row needs one label");
        ensure!(
            labels.iter().any(|it| *it != labels[0]),
            "training needs rows of two classes"
        );
        let width = rows[0].len();
        check(rows, width)?;
        let varies = |&column: &usize| rows.iter().any(|row| row[column] != rows[0][column]);
        let mut forest = Self {
            trees: Vec::new(),
            classes: labels.iter().max().map_or(0, |last| last + 1),
            width,
            columns: (0..width).filter(varies).collect(),
        };
        let labels = labels.iter().map(|&it| u32::try_from(it));
        let (matrix, labels) = (forest.matrix(rows)?, labels.collect::<Result<_, _>>()?);
        for tree in 0..TREES {
            let parameters = RandomForestClassifierParameters::default()
                .with_n_trees(1)
                .with_seed(seed.wrapping_mul(TREES).wrapping_add(tree));
            forest.trees.push(Tree::fit(&matrix, &labels, parameters)?);
        }
        Ok(forest)
    }

    /// For each row, the share of the trees that vote for each class.
    pub fn probabilities(&self, rows: &[Vec<f64>]) -> anyhow::Result<Vec<Vec<f64>>> {
        check(rows, self.width)?;
        let mut shares = vec![vec![0.0; self.classes]; rows.len()];
        if rows.is_empty() {
            return Ok(shares);
        }
        let matrix = self.matrix(rows)?;
        for tree in &self.trees {
            for (row, class) in shares.iter_mut().zip(tree.predict(&matrix)?) {
                row[class as usize] += 1.0 / TREES as f64;
            }
        }
        Ok(shares)
    }

    /// The likeliest class of each row.
    pub fn predict(&self, rows: &[Vec<f64>]) -> anyhow::Result<Vec<usize>> {
        let shares = self.probabilities(rows)?;
        Ok(shares.iter().map(|it| likeliest(it)).collect())
    }

    /// smartcore needs one column even if no feature varies.
    fn matrix(&self, rows: &[Vec<f64>]) -> anyhow::Result<DenseMatrix<f64>> {
        let filler = self.columns.is_empty().then_some(0.0);
        let select = |row: &Vec<f64>| {
            let features = self.columns.iter().map(|&column| row[column]);
            features.chain(filler).collect()
        };
        Ok(DenseMatrix::from_2d_vec(
            &rows.iter().map(select).collect(),
        )?)
    }
}

/// The position of the highest score.
pub fn likeliest(scores: &[f64]) -> usize {
    let best = (0..scores.len()).max_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    best.unwrap_or(0)
}

fn check(rows: &[Vec<f64>], width: usize) -> anyhow::Result<()> {
    let is_sound = |row: &Vec<f64>| row.len() == width && row.iter().all(|it| it.is_finite());
    ensure!(
        rows.iter().all(is_sound),
        "each row needs {width} finite features"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Forest;

    /// The class is the exclusive or of two features, among many that never change.
    fn examples(numbers: std::ops::Range<usize>) -> (Vec<Vec<f64>>, Vec<usize>) {
        let example = |number: usize| {
            let (a, b) = (number * 37 % 101, number * 59 % 103);
            let row = [a as f64, b as f64].into_iter().chain([7.0; 200]);
            (row.collect(), usize::from((a > 50) != (b > 50)))
        };
        numbers.map(example).unzip()
    }

    #[test]
    fn it_predicts_rows_that_it_has_not_seen_and_a_seed_repeats_it() {
        let ((rows, labels), (unseen, truth)) = (examples(0..300), examples(300..400));
        let [first, again, other] = [1, 1, 2].map(|it| Forest::train(&rows, &labels, it).unwrap());
        let guesses = first.predict(&unseen).unwrap();
        assert!(guesses.iter().zip(&truth).filter(|(a, b)| a == b).count() > 90);
        let [first, again, other] = [first, again, other].map(|it| it.probabilities(&unseen).ok());
        assert!(first == again && first != other);
    }

    #[test]
    fn rows_that_are_all_alike_give_a_guess_and_bad_ones_an_error() {
        let rows = vec![vec![1.0]; 3];
        let forest = Forest::train(&rows, &[0, 2, 2], 0).unwrap();
        assert_eq!(forest.predict(&rows).unwrap(), [2; 3]);
        assert!(forest.predict(&[]).unwrap().is_empty());
        assert!(forest.predict(&[vec![f64::NAN]]).is_err() && forest.predict(&[vec![]]).is_err());
        assert!(Forest::train(&rows, &[1; 3], 0).is_err() && Forest::train(&[], &[], 0).is_err());
    }
}
