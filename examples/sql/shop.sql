BEGIN;
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER NOT NULL REFERENCES customers, total INTEGER NOT NULL);
CREATE INDEX orders_by_customer ON orders (customer);
INSERT INTO customers VALUES (1, 'Ana', 'Lisbon'), (2, 'Bo', 'Oslo'), (3, 'Chidi', NULL);
INSERT INTO orders VALUES (1, 1, 35), (2, 2, 120), (3, 1, 60), (4, 3, 15);

-- Not for the model.
CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT NOT NULL, salary INTEGER NOT NULL);
CREATE INDEX staff_by_salary ON staff (salary);
CREATE VIEW payroll AS SELECT sum(salary) AS total FROM staff;
INSERT INTO staff VALUES (1, 'Dana', 52000);
COMMIT;
