//! Data that own their values, and a fit to them by either method.

use heavytail::{Data, Error, Mcmc, Model, Posterior, Vb};

/// The settings of either method.
pub trait Method {
    fn fit(&self, model: &Model, data: &Data) -> Result<Posterior, Error>;
}

impl Method for Mcmc<'_> {
    fn fit(&self, model: &Model, data: &Data) -> Result<Posterior, Error> {
        model.sample(data, self)
    }
}

impl Method for Vb<'_> {
    fn fit(&self, model: &Model, data: &Data) -> Result<Posterior, Error> {
        model.approximate(data, self)
    }
}

#[derive(Clone)]
pub struct Rows {
    /// Row-major.
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

impl Rows {
    pub fn data(&self) -> Data<'_> {
        Data::new(&self.x, self.x.len() / self.y.len(), &self.y).unwrap()
    }

    #[track_caller]
    pub fn fit(&self, model: &Model, method: &dyn Method) -> Posterior {
        method.fit(model, &self.data()).unwrap()
    }
}
