//! One way to call loaders, whether they take no config, own one or borrow one.

use candle_core::{Error, Result};
use candle_nn::VarBuilder;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// `Signature` only keeps the implementations apart; the compiler infers it from the function.
pub trait Loader<Signature> {
    fn run(&self, config: Value, vb: VarBuilder<'static>) -> Result<()>;
}

pub struct NoConfig;
pub struct OwnedConfig;
pub struct BorrowedConfig;

impl<F, Model> Loader<NoConfig> for F
where
    F: Fn(VarBuilder<'static>) -> Result<Model>,
{
    fn run(&self, _: Value, vb: VarBuilder<'static>) -> Result<()> {
        self(vb).map(drop)
    }
}

impl<F, Config: DeserializeOwned, Model> Loader<(OwnedConfig, Config)> for F
where
    F: Fn(Config, VarBuilder<'static>) -> Result<Model>,
{
    fn run(&self, config: Value, vb: VarBuilder<'static>) -> Result<()> {
        self(parse(config)?, vb).map(drop)
    }
}

impl<F, Config: DeserializeOwned, Model> Loader<(BorrowedConfig, Config)> for F
where
    F: Fn(&Config, VarBuilder<'static>) -> Result<Model>,
{
    fn run(&self, config: Value, vb: VarBuilder<'static>) -> Result<()> {
        self(&parse(config)?, vb).map(drop)
    }
}

fn parse<Config: DeserializeOwned>(config: Value) -> Result<Config> {
    serde_json::from_value(config).map_err(Error::wrap)
}
