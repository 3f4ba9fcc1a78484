mod choice;
mod machine;
mod pairing;
mod promises;
