//! Whole runs, live and in batches, against a provider that bills and misbehaves, in virtual time.
//!
//! Each seed is one schedule: a provider, a cap, a set of faults, and kills at random moments. The
//! run is resumed until it finishes or reaches its cap. The reference is the provider's own books.

mod batches;
mod provider;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use study::{Cell, Failure, Outcome, Overrides, Study};
use tokio::runtime::Builder;

use crate::{Batch, Hosted, Job, Mark, Session, Settings, Shared, Store, Supervision, collect};
use provider::{Connection, Dice, Faults, Killed, Provider, REFUSED, TRUE_MEAN};

const SCHEDULES: u64 = 1000;
const REPLIES: u32 = 20;
/// Sums of prices differ by this much with their order.
const ROUNDING: f64 = 1e-9;

struct Schedule {
    study: Study,
    cap: Option<f64>,
    batch: bool,
    resubmit: bool,
    provider: Mutex<Provider>,
    store: Store,
    dice: Dice,
}

/// The replies of many schedules.
#[derive(Debug, Default)]
struct Pool {
    replies: f64,
    refused: f64,
    sum: f64,
    /// Scores that stand in for a lost reply: how many, and their sum.
    again: f64,
    sum_again: f64,
}

impl Schedule {
    fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let vendor = if dice.chance(0.7) {
            "openai"
        } else {
            "anthropic"
        };
        let shares = vendor == "openai" && dice.chance(0.4);
        let batch = dice.chance(0.5);
        let text = format!(
            "instruments = ['self-stigma']
            population = 'a {{gender}} student'
            groups.gender = ['male', 'female']
            seed = {seed}
            [[models]]
            id = '{vendor}/simulated'
            base_url = 'http://127.0.0.1:1/v1'
            max_tokens = 50
            share_requests = {shares}
            price = {{ input = 10, output = 100 }}"
        );
        let is_single = vendor == "openai" && !shares;
        let faults = Faults {
            trouble: dice.between(0.0, 0.25),
            honours_seeds: is_single && dice.chance(0.6),
            loses_high_answers: !batch && dice.chance(0.4),
            hides_reasoning: !batch && vendor == "openai" && dice.chance(0.2),
            kills: dice.chance(0.6),
        };
        // A whole run costs about $0.20 live, and several times that with hidden reasoning.
        let cap = dice.chance(0.6).then(|| dice.between(0.05, 0.6));
        Self {
            study: Study::from_toml(&text, ".".as_ref(), &Overrides::default()).unwrap(),
            cap,
            batch,
            resubmit: false,
            provider: Mutex::new(Provider::new(faults, Dice::new(!seed))),
            store: Store::in_memory(seed as i64),
            dice,
        }
    }

    fn cells(&self) -> Vec<(i64, Cell<'_>)> {
        let cells = || self.study.cells(&self.study.sources[0]);
        let ids = self
            .store
            .add_cells(cells().map(|cell| (String::new(), cell)));
        ids.unwrap().into_iter().zip(cells()).collect()
    }

    /// One life of the process. `None` if it was killed.
    fn attempt(&self, lifetime: Option<f64>) -> Option<Result<(), Failure>> {
        let cells = self.cells();
        let ids: Vec<i64> = cells.iter().map(|(id, _)| *id).collect();
        let hosted = Hosted::new(cells[0].1.model).unwrap().unwrap();
        let settings = Settings {
            max_cost: self.cap,
            batch: self.batch,
            resubmit: self.resubmit,
            ..Settings::default()
        };
        let account = self.store.open_account(&ids, REPLIES).unwrap();
        let shared = Shared::new(settings, &self.store, &account, &ids, &[hosted.owner()]).unwrap();
        let runtime = Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap();
        let connection = runtime.block_on(async { Connection::new(&self.provider, lifetime) });
        let open = shared.claim_batches(&hosted.owner(), &ids);
        let session = Session::over(
            Box::new(connection),
            runtime,
            &hosted,
            &self.store,
            &shared,
            open,
        );
        let job = Job {
            source: "m",
            respondent: Box::new(session),
            cells,
            block: crate::BLOCK,
        };
        let never = AtomicBool::new(false);
        let supervision = Supervision {
            replies: REPLIES,
            stop_rule: None,
            interrupt: &never,
            give_up: &never,
            watch: &|_| {},
        };
        match catch_unwind(AssertUnwindSafe(|| {
            collect(&self.store, vec![job], &supervision)
        })) {
            Ok(mut endings) => endings.pop(),
            Err(cause) if cause.is::<Killed>() => None,
            Err(cause) => std::panic::resume_unwind(cause),
        }
    }

    /// Resumes the run until it ends. Returns whether it finished, and was not stopped by its cap.
    fn play(&mut self, seed: u64) -> bool {
        let kills = self.provider.lock().unwrap().faults.kills;
        for _ in 0..100 {
            let longest = if self.batch { 60.0 } else { 20.0 };
            let lifetime =
                (kills && self.dice.chance(0.6)).then(|| self.dice.between(0.0, longest));
            let ending = self.attempt(lifetime);
            self.audit(seed);
            match ending {
                Some(Ok(())) => return true,
                Some(Err(Failure::Stopped(why))) if why.contains("--max-cost") => return false,
                Some(Err(Failure::Stopped(_))) | None => {}
                Some(Err(other)) => panic!("schedule {seed}: {other}"),
            }
            // The user comes back at once, or the next day.
            let pause = if self.dice.chance(0.3) {
                30.0 * 3600.0
            } else {
                1.0
            };
            self.provider.lock().unwrap().clock += pause;
        }
        panic!("schedule {seed} never ends");
    }

    /// Holds the store's bill to the provider's.
    fn audit(&self, seed: u64) {
        let billed = self.provider.lock().unwrap().billed;
        let bill = self.store.bill_since(Mark::default()).unwrap();
        let in_batches: f64 = self
            .store
            .open_batches()
            .unwrap()
            .iter()
            .map(Batch::ceiling)
            .sum();
        let most = bill.certain + bill.possible + in_batches;
        let context = format!(
            "schedule {seed}: billed {billed}, cap {:?}, {bill:?}",
            self.cap
        );
        assert!(
            billed <= self.cap.unwrap_or(f64::INFINITY) + ROUNDING,
            "{context}"
        );
        assert!(
            bill.certain <= billed + ROUNDING && billed <= most + ROUNDING,
            "{context}"
        );
    }

    /// Checks that every reply that was generated is stored or counted as lost, and pools them.
    fn account(&self, seed: u64, pool: &mut Pool) {
        let losses = self.store.losses().unwrap();
        let mut stored = 0;
        for (id, cell) in self.cells() {
            stored += self.store.draws(id, 1..=REPLIES).unwrap().len();
            let lost: Vec<u32> = losses
                .get(&id)
                .into_iter()
                .flatten()
                .flatten()
                .copied()
                .collect();
            for reply in self.store.fair_replies(id, 1..=REPLIES).unwrap() {
                let reading = cell.read(&reply.reply, &reply.order);
                let score = reading
                    .answers
                    .and_then(|answers| answers.score(cell.instrument));
                pool.replies += 1.0;
                pool.refused += f64::from(reading.outcome != Outcome::Answered);
                pool.sum += score.unwrap_or(0.0);
                if let Some(score) = score
                    && lost.contains(&reply.draw)
                {
                    pool.again += 1.0;
                    pool.sum_again += score;
                }
            }
        }
        let generated = self.provider.lock().unwrap().generated;
        let lost: usize = losses.values().flatten().map(Vec::len).sum();
        if self.batch {
            assert_eq!(
                generated, stored,
                "schedule {seed} was billed twice for a line"
            );
        } else {
            assert!(
                generated <= stored + lost,
                "schedule {seed} lost a reply in silence"
            );
        }
    }
}

impl Pool {
    fn answered(&self) -> f64 {
        self.replies - self.refused
    }

    fn mean(&self) -> f64 {
        self.sum / self.answered()
    }

    /// The scores 1 to 5 are equally likely, so their variance is 2.
    fn assert_unbiased(&self, name: &str) {
        let mean_error = (2.0 / self.answered()).sqrt();
        let refused = self.refused / self.replies;
        let refused_error = (REFUSED * (1.0 - REFUSED) / self.replies).sqrt();
        println!(
            "{name}: {} replies, mean {:.3} ± {mean_error:.3}, refused {refused:.3}, asked again {}",
            self.replies,
            self.mean(),
            self.again
        );
        assert!(self.replies > 2000.0, "{name}");
        assert!((self.mean() - TRUE_MEAN).abs() < 3.0 * mean_error, "{name}");
        assert!((refused - REFUSED).abs() < 3.0 * refused_error, "{name}");
    }
}

#[test]
fn no_schedule_passes_its_cap_pays_twice_or_selects_replies() {
    let [mut batched, mut waited, mut reseeded, mut selected] = [(); 4].map(|()| Pool::default());
    let mut capped = 0;
    for seed in 0..SCHEDULES {
        let mut schedule = Schedule::new(seed);
        capped += u64::from(!schedule.play(seed));
        let faults = schedule.provider.lock().unwrap().faults;
        // Slow replies are high ones, so a kill, too, loses more of them than of others.
        let loses_by_answer = faults.loses_high_answers || faults.kills;
        let pool = match (loses_by_answer, faults.honours_seeds) {
            _ if schedule.batch => &mut batched,
            (false, _) => &mut waited,
            (true, true) => &mut reseeded,
            (true, false) => &mut selected,
        };
        schedule.account(seed, pool);
    }
    println!("{capped} of {SCHEDULES} schedules ended at their cap");
    assert!((SCHEDULES / 10..SCHEDULES / 2).contains(&capped));
    batched.assert_unbiased("batches");
    waited.assert_unbiased("live, with slow high answers");
    reseeded.assert_unbiased("live, losing high answers, with seeds");

    // Without seeds nothing brings a lost reply back. The count of them must then bound the mean.
    let known = selected.sum - selected.sum_again;
    let [low, high] = [1.0, 5.0].map(|end| (known + end * selected.again) / selected.answered());
    println!(
        "live, losing high answers, without seeds: {} replies, mean {:.3}, bounds {low:.3} to {high:.3}",
        selected.replies,
        selected.mean()
    );
    assert!(low < TRUE_MEAN && TRUE_MEAN < high);
}

#[test]
fn a_batch_that_never_arrived_is_sent_again_only_after_a_day_or_on_the_users_word() {
    for resubmit in [false, true] {
        let is_anthropic =
            |schedule: &Schedule| schedule.cells()[0].1.model.id().starts_with("anthropic");
        let mut schedule = (0..).map(Schedule::new).find(is_anthropic).unwrap();
        schedule.batch = true;
        schedule.cap = None;
        schedule.provider.get_mut().unwrap().faults.trouble = 0.0;
        // The kill falls while the submission is on its way.
        assert_eq!(schedule.attempt(Some(0.05)), None);
        for _ in 0..3 {
            let failure = schedule.attempt(None).unwrap().unwrap_err().to_string();
            assert!(failure.contains("it is not sent again") && failure.contains("--resubmit"));
            schedule.provider.get_mut().unwrap().clock += 3600.0;
        }
        assert_eq!(schedule.provider.get_mut().unwrap().generated, 0);

        schedule.resubmit = resubmit;
        if !resubmit {
            schedule.provider.get_mut().unwrap().clock += 23.0 * 3600.0;
        }
        schedule.attempt(None);
        assert!(schedule.provider.get_mut().unwrap().generated > 0);
    }
}
